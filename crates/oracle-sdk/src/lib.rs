//! Write an oracle: a program that answers one fixed yes/no question about a file that the agent
//! may not read.
//!
//! ```no_run
//! use stockade_oracle_sdk as sdk;
//!
//! sdk::run(|| Ok(sdk::bytes()?.starts_with(b"%PDF-")))
//! ```
//!
//! An oracle must be linked statically. An oracle can open no path and start no process.
//! [`File::metadata`](std::fs::File::metadata) may fail in the sandbox, so use [`size`] instead.

mod descriptors;
mod detail;
pub mod harness;
mod inputs;

use std::io::{self, Read, Write};
use std::process::exit;

pub use descriptors::{file, size};
pub use detail::{Detail, detail};
pub use inputs::{input, inputs};

/// Rust's usual exit status after a panic. `stockade oracle test` uses the status to tell a panic
/// from [`fail`].
const PANIC_STATUS: i32 = 101;

/// This crate's sources by file name, which `stockade oracle new` copies. Not a stable API.
#[doc(hidden)]
pub const SOURCES: [(&str, &str); 5] = [
    ("lib.rs", include_str!("lib.rs")),
    ("descriptors.rs", include_str!("descriptors.rs")),
    ("detail.rs", include_str!("detail.rs")),
    ("harness.rs", include_str!("harness.rs")),
    ("inputs.rs", include_str!("inputs.rs")),
];

/// The result of a question. Any error means "no answer", which is the right result for a file
/// outside the question's scope.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Answers with what `question` returns. An error, or a panic in any thread, is a failure.
pub fn run(question: impl FnOnce() -> Result<bool>) -> ! {
    // The hook exits before any unwinding, so neither `catch_unwind` nor a destructor can answer.
    std::panic::set_hook(Box::new(|_| exit(PANIC_STATUS)));
    match question() {
        Ok(yes) => answer(yes),
        Err(_) => fail(),
    }
}

/// Gives the answer and ends the process. During a panic, the function gives no answer.
pub fn answer(yes: bool) -> ! {
    // The lock is held until the exit, so that no other thread can add to the answer.
    let mut stdout = io::stdout().lock();
    if std::thread::panicking() {
        fail();
    }
    match write_answer(&mut stdout, yes) {
        Ok(()) => exit(0),
        Err(_) => fail(),
    }
}

fn write_answer(stdout: &mut impl Write, yes: bool) -> io::Result<()> {
    writeln!(stdout, "{}", u8::from(yes))?;
    stdout.flush()
}

/// Ends the process with no answer. The agent gets `plugin_error`, which is not a 0.
pub fn fail() -> ! {
    exit(1)
}

/// Reads the whole of the locked file. A file too large for the memory limit gives an error.
pub fn bytes() -> io::Result<Vec<u8>> {
    let length = usize::try_from(size()?).unwrap_or(usize::MAX);
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(length)?;
    descriptors::rewound(file())?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
