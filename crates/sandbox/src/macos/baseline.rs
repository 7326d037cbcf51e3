//! What every confined program may read.

use std::path::Path;

/// The folders that hold the system's programs, and all that those load.
pub const PROGRAM_FOLDERS: &[&str] =
    &["/bin", "/sbin", "/usr", "/opt", "/System", "/Library", "/Applications", "/private/etc"];

pub fn is_always_readable(path: &Path) -> bool {
    crate::seatbelt::READABLE.iter().any(|readable| path.starts_with(readable))
}
