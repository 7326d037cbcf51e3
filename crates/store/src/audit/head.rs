//! The `head` file, which says where the log starts and ends.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

/// The head is rewritten in place and always at this length. One write cannot tear it, and it
/// needs no new space, so it can be written on a full disk.
const HEAD_BYTES: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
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

    /// Returns `None` for a damaged head.
    pub(super) fn read(file: &File) -> io::Result<Option<Self>> {
        if file.metadata()?.len() == 0 {
            return Ok(Some(Self::of_empty_log()));
        }
        let mut bytes = [0; HEAD_BYTES];
        match file.read_exact_at(&mut bytes, 0) {
            Ok(()) => Ok(serde_json::from_slice(&bytes).ok()),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) fn write(&self, file: &File) -> io::Result<()> {
        file.write_all_at(format!("{:HEAD_BYTES$}", serde_json::to_string(self)?).as_bytes(), 0)
    }
}
