//! The names of the log's files.

use std::path::{Path, PathBuf};

use crate::Error;
use crate::file::{self, Spool};

#[derive(Debug, Clone)]
pub(super) struct Folder(pub(super) PathBuf);

impl Folder {
    pub(super) fn head(&self) -> PathBuf {
        self.0.join("head")
    }

    pub(super) fn current(&self) -> PathBuf {
        self.0.join("audit.jsonl")
    }

    /// Where the current file goes when it is full.
    pub(super) fn full_file(&self, first_record: u64) -> PathBuf {
        self.0.join(format!("audit.{first_record:020}.jsonl"))
    }

    /// The oldest first.
    pub(super) fn full_files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut files = file::try_entries(&self.0)?;
        files.retain(|path| first_record(path).is_some());
        Ok(files)
    }

    pub(super) fn waiting(&self) -> Spool {
        Spool(self.0.join("waiting"))
    }
}

/// The number of a full file's first record, which is in the file's name.
pub(super) fn first_record(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.strip_prefix("audit.")?.strip_suffix(".jsonl")?.parse().ok()
}
