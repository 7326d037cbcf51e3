//! What every confined program may read.

use std::path::Path;

use crate::seatbelt::system::READABLE;

/// The folders that hold the system's programs, and the files that the programs load.
pub const PROGRAM_FOLDERS: &[&str] =
    &["/bin", "/sbin", "/usr", "/opt", "/System", "/Library", "/Applications", "/private/etc"];

pub fn is_always_readable(path: &Path) -> bool {
    READABLE.iter().any(|readable| path.starts_with(readable))
}
