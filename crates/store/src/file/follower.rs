//! Follows a log, as `tail -F` does.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::read::open_regular;
use crate::Error;

/// Reads what is appended to a log, across the log's rotations.
#[derive(Debug)]
pub struct Follower {
    path: PathBuf,
    /// The file that is being read, which a rotation may since have moved away from `path`.
    current: Option<File>,
    /// What has been read and not yet returned, because its line has not ended.
    pending: Vec<u8>,
}

impl Follower {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), current: None, pending: Vec::new() }
    }

    /// Returns the whole lines that were written since the last call.
    pub fn new_lines(&mut self) -> Result<String, Error> {
        // A rotation is looked for first, so that the previous file is then read to its very end.
        let draft_update = self.open_successor();
        self.read_current()?;
        if draft_update.is_some() {
            self.current = draft_update;
            self.read_current()?;
        }
        let Some(last_line_end) = self.pending.iter().rposition(|byte| *byte == b'\n') else {
            return Ok(String::new());
        };
        let whole_lines = self.pending.drain(..=last_line_end);
        Ok(String::from_utf8_lossy(whole_lines.as_slice()).into_owned())
    }

    /// Opens the file at `path`, unless that is the file which is being read already.
    fn open_successor(&self) -> Option<File> {
        let inode = |file: &File| file.metadata().map(|metadata| metadata.ino()).ok();
        let at_path = open_regular(&self.path).ok()?;
        match &self.current {
            Some(current) if inode(current) == inode(&at_path) => None,
            _ => Some(at_path),
        }
    }

    fn read_current(&mut self) -> Result<(), Error> {
        if let Some(file) = &mut self.current {
            file.read_to_end(&mut self.pending).map_err(Error::io("read", &self.path))?;
        }
        Ok(())
    }
}
