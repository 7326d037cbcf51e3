//! Write an oracle: a program that answers one fixed yes/no question about a file that the agent
//! may not read.
//!
//! ```no_run
//! use stockade_oracle_sdk as sdk;
//!
//! sdk::run(|| Ok(sdk::bytes()?.starts_with(b"%PDF-")))
//! ```
//!
//! An oracle must be linked statically. It can open no path and start no process, and
//! [`File::metadata`](std::fs::File::metadata) may fail in it: use [`size`].

mod descriptors;
mod detail;
pub mod harness;
mod inputs;

use std::io::{self, Read, Write};
use std::process::exit;

pub use descriptors::{file, size};
pub use detail::{Detail, detail};
pub use inputs::{input, inputs};

/// Rust's own status for a panic, by which `stockade oracle test` tells one from [`fail`].
const PANICKED: i32 = 101;

/// These sources by file name, for `stockade oracle new` to copy. No stable API.
#[doc(hidden)]
pub const SOURCES: [(&str, &str); 5] = [
    ("lib.rs", include_str!("lib.rs")),
    ("descriptors.rs", include_str!("descriptors.rs")),
    ("detail.rs", include_str!("detail.rs")),
    ("harness.rs", include_str!("harness.rs")),
    ("inputs.rs", include_str!("inputs.rs")),
];

/// Any error means "no answer", which is what a file outside the question's scope must get.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Answers with what `question` returns. An error, or a panic in any thread, is a failure.
pub fn run(question: impl FnOnce() -> Result<bool>) -> ! {
    // Before any unwinding, so that no `catch_unwind` and no destructor can go on to answer.
    std::panic::set_hook(Box::new(|_| exit(PANICKED)));
    match question() {
        Ok(yes) => answer(yes),
        Err(_) => fail(),
    }
}

/// Gives the answer and ends the process. During a panic it fails instead.
pub fn answer(yes: bool) -> ! {
    let mut out = io::stdout().lock();
    if std::thread::panicking() || writeln!(out, "{}", u8::from(yes)).and(out.flush()).is_err() {
        fail();
    }
    exit(0)
}

/// Ends the process with no answer. The agent gets `plugin_error`, which is not a 0.
pub fn fail() -> ! {
    exit(1)
}

/// The whole of the locked file.
pub fn bytes() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(usize::try_from(size()?).unwrap_or(usize::MAX))?;
    descriptors::rewound(file())?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
