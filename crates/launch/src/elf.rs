//! What a native program's header says about how it starts.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

const MACHINE: usize = if cfg!(target_arch = "aarch64") { 183 } else { 62 };
const NAMES_A_LOADER: usize = 3;

pub(crate) enum Linking<'a> {
    Static,
    /// With its loader, if that is named within the bytes given.
    Dynamic(Option<&'a Path>),
}

/// `None` if it is not a program for this machine.
pub(crate) fn linking(binary: &[u8]) -> Option<Linking<'_>> {
    let bytes = |at: usize, length: usize| binary.get(at..at.checked_add(length)?);
    let number = |at, width| {
        Some(
            bytes(at, width)?.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte)),
        )
    };
    // The offsets are those of a 64-bit, little-endian ELF file.
    if !binary.starts_with(b"\x7fELF\x02\x01") || number(18, 2)? != MACHINE {
        return None;
    }
    let (table, size, count) = (number(32, 8)?, number(54, 2)?, number(56, 2)?);
    for index in 0..count {
        let entry = table.checked_add(index * size)?;
        if number(entry, 4)? == NAMES_A_LOADER {
            let name = bytes(number(entry + 8, 8)?, number(entry + 32, 8)?);
            let name = name.and_then(|name| name.strip_suffix(b"\0"));
            return Some(Linking::Dynamic(name.map(|name| OsStr::from_bytes(name).as_ref())));
        }
    }
    Some(Linking::Static)
}
