//! Runs libFuzzer on the target that `FUZZ_TARGET` names. `cargo xtask fuzz` builds and starts this
//! program.

#![no_main]
#![allow(clippy::unwrap_used, reason = "test code")]

use std::sync::LazyLock;
use std::{env, fs};

use stockade_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap();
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
