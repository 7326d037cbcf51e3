//! The names of the log's files.

use std::path::{Path, PathBuf};

use crate::file;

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
    pub(super) fn full_files(&self) -> Vec<PathBuf> {
        file::entries(&self.0).into_iter().filter(|path| first_record(path).is_some()).collect()
    }

    /// Every file that holds records, the oldest first.
    pub(super) fn record_files(&self) -> Vec<PathBuf> {
        let mut files = self.full_files();
        if self.current().exists() {
            files.push(self.current());
        }
        files
    }
}

/// The number of a full file's first record, which is in the file's name.
pub(super) fn first_record(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.strip_prefix("audit.")?.strip_suffix(".jsonl")?.parse().ok()
}
