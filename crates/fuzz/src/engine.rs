//! Runs libFuzzer on the target that `FUZZ_TARGET` names. `cargo xtask fuzz` builds and starts this
//! program. Without the variable, it prints the names of the targets.

#![no_main]
#![allow(clippy::unwrap_used, clippy::print_stdout, reason = "test code")]

use std::sync::LazyLock;
use std::{env, fs, process};

use stockade_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let Ok(name) = env::var("FUZZ_TARGET") else {
        for target in TARGETS {
            println!("{}", target.name);
        }
        process::exit(0)
    };
    TARGETS.iter().find(|target| target.name == name).unwrap()
});

libfuzzer_sys::fuzz_target!(
    init: {
        // The working directory is the target's corpus.
        for (index, seed) in (CHOSEN.seeds)().into_iter().enumerate() {
            fs::write(format!("seed-{index}"), seed).unwrap();
        }
    },
    |input: &[u8]| {
        (CHOSEN.check)(input);
    }
);
