//! Follows a log, as `tail -F` does.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::backwards::Backwards;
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

    /// Shows `visit` the whole lines so far, the newest first, until it breaks off.
    /// [`Self::new_lines`] then returns only what is written later.
    pub fn read_backwards(
        &mut self,
        visit: &mut dyn FnMut(&str) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Error> {
        let file = match open_regular(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(ControlFlow::Continue(()));
            }
            opened => opened.map_err(Error::io("read", &self.path))?,
        };
        let flow = visit_backwards(&file, visit).map_err(Error::io("read", &self.path))?;
        self.current = Some(file);
        Ok(flow)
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

/// Leaves the file's position at the end of its last whole line.
fn visit_backwards(
    mut file: &File,
    visit: &mut dyn FnMut(&str) -> ControlFlow<()>,
) -> io::Result<ControlFlow<()>> {
    let mut blocks = Backwards::new(file)?;
    let mut block = blocks.previous_block()?;
    if let Some(last) = &block {
        file.seek(SeekFrom::Start(last.end()))?;
    }
    while let Some(lines) = &block {
        for line in String::from_utf8_lossy(lines.whole_lines()).lines().rev() {
            if visit(line).is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        block = blocks.previous_block()?;
    }
    Ok(ControlFlow::Continue(()))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use super::*;

    #[test]
    fn lines_of_any_length_are_read_backwards_and_an_unfinished_one_is_followed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log");
        for unfinished in [0, 5, 200_000] {
            let lengths = [3, 0, 65_535, 1, 65_536, 300_000, 0, 40_000, 40_000, 7];
            let lines = lengths.map(|length| "é".repeat(length / 2) + &"x".repeat(length % 2));
            fs::write(&path, lines.join("\n") + "\n" + &"u".repeat(unfinished)).unwrap();

            let mut follower = Follower::new(&path);
            let mut seen = Vec::new();
            let flow = follower.read_backwards(&mut |line| {
                seen.insert(0, line.to_owned());
                ControlFlow::Continue(())
            });
            assert!(flow.unwrap().is_continue() && seen == lines);
            File::options().append(true).open(&path).unwrap().write_all(b"\n").unwrap();
            assert_eq!(follower.new_lines().unwrap().len(), unfinished + 1);
        }
    }
}
