//! A folder of additions to a file whose lock was held.
//!
//! A writer that must not wait leaves its addition here, and whoever has the lock next merges it.
//! The writer tries the lock again after leaving one, and a holder looks for more after letting go.
//! So an addition stays only while the holder is stopped, or if the holder is killed.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::paths::try_entries;
use super::write::write;
use crate::Error;

#[derive(Debug, Clone)]
pub(crate) struct Spool(pub(crate) PathBuf);

impl Spool {
    pub(crate) fn add(&self, bytes: &[u8]) -> Result<(), Error> {
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let unique = getrandom::u32().unwrap_or_else(|_| std::process::id());
        write(&self.0.join(format!("{time:020}-{unique:08x}")), bytes)
    }

    /// The additions, the oldest first. One may be merged and deleted at any moment.
    pub(crate) fn files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = try_entries(&self.0)?;
        files.retain(|path| is_addition(path));
        Ok(files)
    }
}

/// False for a file that is still being written.
fn is_addition(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.as_encoded_bytes().first().is_some_and(u8::is_ascii_digit)
}
