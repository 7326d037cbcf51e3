//! Tells early why a binary could not start in the oracles' sandbox.

use stockade_policy::document::Problem;

const MACHINE: usize = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
const NAMES_A_LOADER: usize = 3;

pub fn check_static(binary: &[u8]) -> Result<(), Problem> {
    let number = |at: usize, width: usize| {
        let bytes = binary.get(at..at.checked_add(width)?)?;
        Some(bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)))
    };
    // The offsets are those of a 64-bit, little-endian ELF header.
    let has_loader = || {
        let (table, size, count) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
        let kinds = (0..count).map(|index| number(table.checked_add(index * size)?, 4));
        Some(kinds.collect::<Option<Vec<_>>>()?.contains(&NAMES_A_LOADER))
    };
    let is_native = binary.starts_with(b"\x7fELF\x02\x01") && number(18, 2) == Some(MACHINE);
    let why = match has_loader().filter(|_| is_native) {
        Some(false) => return Ok(()),
        Some(true) => "it is linked dynamically, and an oracle can open no library",
        None if binary.starts_with(b"#!") => {
            "it is a script, and an oracle can start no interpreter"
        }
        None => "it is not a program for this machine",
    };
    Err(Problem::new(why).with_hint(
        "link it statically: `-C target-feature=+crt-static` for Rust, CGO_ENABLED=0 for Go",
    ))
}
