//! Tells early why a binary could not start in the oracles' sandbox.

use stockade_document::Problem;

use crate::elf::{Linking, linking};

/// Checks that the binary is a statically linked program for this machine.
pub fn check_static(binary: &[u8]) -> Result<(), Problem> {
    let why = match linking(binary) {
        Some(Linking::Static) => return Ok(()),
        Some(Linking::Dynamic { .. }) => {
            "it is linked dynamically, and an oracle can open no library"
        }
        None if binary.starts_with(b"#!") => {
            "it is a script, and an oracle can start no interpreter"
        }
        None => "it is not a program for this machine",
    };
    Err(Problem::new(why).with_hint(
        "link it statically: `-C target-feature=+crt-static` for Rust, CGO_ENABLED=0 for Go",
    ))
}
