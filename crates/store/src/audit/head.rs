//! The `head` file, which says where the log starts and ends.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

/// The head is rewritten in place and always at this length. One write cannot tear it, and it
/// needs no new space, so it can be written on a full disk.
const HEAD_BYTES: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Head {
    /// The number of the oldest record that has not been rotated away.
    pub(super) first: u64,
    /// The number of the newest record.
    pub(super) seq: u64,
    /// The hash of the newest record.
    pub(super) hash: String,
    /// How many records could not be written. The next writer puts that number in the log.
    #[serde(default)]
    pub(super) lost: u64,
}

impl Head {
    pub(super) fn of_empty_log() -> Self {
        Self { first: 1, seq: 0, hash: String::new(), lost: 0 }
    }

    pub(super) fn read(file: &File) -> Option<Self> {
        let mut bytes = [0; HEAD_BYTES];
        file.read_exact_at(&mut bytes, 0).ok()?;
        serde_json::from_slice(&bytes).ok()
    }

    pub(super) fn write(&self, file: &File) -> io::Result<()> {
        file.write_all_at(format!("{:HEAD_BYTES$}", serde_json::to_string(self)?).as_bytes(), 0)
    }
}
