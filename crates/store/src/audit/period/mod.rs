//! Reads one period of the log, and then what is added to the log. This takes no lock.

mod files;
mod lines;
mod search;
mod spooled;
#[cfg(test)]
mod tests;
mod times;

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use self::files::LogFile;
use self::search::Part;
use self::spooled::Spooled;
use self::times::{Bounds, TimeFinder};
use super::chain::Link;
use super::folder::Folder;
use super::head::Head;
use crate::Error;

/// Stands for the half of a line that a full file ends in.
const TORN: &[u8] = b"(a line without its end)\n";

/// It passes on some lines from outside the period too, which its user has to sort out.
pub struct PeriodReader {
    folder: Folder,
    /// The log's files at the last look.
    files: Vec<LogFile>,
    /// What has been found of the period, and not read yet.
    found: Vec<Part>,
    /// How far the current file among `files` has been read or passed over.
    offset: u64,
    /// `None` if records are passed on only once they are in the chain.
    spooled: Option<Spooled>,
}

/// Where the log starts.
#[derive(Debug, Clone, Copy)]
pub struct Oldest {
    pub time: SystemTime,
    /// Whether rotation has deleted older records.
    pub follows_deleted: bool,
}

impl PeriodReader {
    pub(super) fn open(
        folder: &Folder,
        since: SystemTime,
        until: Option<SystemTime>,
    ) -> Result<Self, Error> {
        let mut files = LogFile::all(folder)?;
        let mut offset = 0;
        if let Some(current) = files.last_mut().filter(|file| file.held.is_some()) {
            // A writer may be in the middle of the last line, or be about to replace half of one.
            let whole = current.with_open(|file| lines::whole_length(file, current.length))?;
            offset = whole.unwrap_or_default();
            current.length = offset;
        }
        let found = search::find(&files, Bounds { since, until })?;
        Ok(Self { folder: folder.clone(), files, found, offset, spooled: Some(Spooled::default()) })
    }

    /// Leaves out each record that waits for the log's lock, until it is in the chain.
    pub fn only_chained(self) -> Self {
        Self { spooled: None, ..self }
    }

    /// How far before the log's end the period starts. Ask before the first read.
    pub fn bytes_before_end(&self) -> u64 {
        let Some(first) = self.found.first() else { return 0 };
        self.files[first.file..].iter().map(|file| file.length).sum::<u64>() - first.bytes.start
    }

    /// Passes on each line that it has not passed on yet, several whole lines at a time.
    pub fn read(&mut self, visit: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        for Part { file, bytes } in std::mem::take(&mut self.found) {
            let reached = self.files[file].with_open(|file| lines::read(file, bytes, visit))?;
            if reached.is_some_and(|reached| reached.is_torn) {
                visit(TORN);
            }
        }
        // The spool comes first, so that a record which moves from there to the log is not missed.
        let mut spooled = self.spooled.take();
        let result = match &mut spooled {
            Some(spooled) => spooled
                .read_new(&self.folder.waiting(), visit)
                .and_then(|()| self.read_added(&mut |lines| spooled.pass_others(lines, visit))),
            None => self.read_added(visit),
        };
        self.spooled = spooled;
        result
    }

    /// Reads on from the last look, through any number of rotations.
    fn read_added(&mut self, visit: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        let previous = self.files.last().filter(|file| file.held.is_some());
        let previous_inode = previous.and_then(inode_of);
        let at_path = self.folder.current().metadata().ok().map(|metadata| metadata.ino());
        let is_same_file = previous_inode.is_some() && previous_inode == at_path;
        // The files are listed first, so that a file which is full by now is then read to its end.
        let files = if is_same_file { None } else { Some(LogFile::all(&self.folder)?) };
        if let Some(previous) = previous {
            self.offset = read_from(previous, self.offset, visit)?;
        }

        let Some(files) = files else { return Ok(()) };
        let newest_full: Option<&PathBuf> =
            self.files.iter().rfind(|file| file.held.is_none()).map(|file| &file.path);
        for file in &files {
            let was_full = file.held.is_none() && Some(&file.path) <= newest_full;
            if !was_full && (previous_inode.is_none() || inode_of(file) != previous_inode) {
                self.offset = read_from(file, 0, visit)?;
            }
        }
        self.files = files;
        Ok(())
    }
}

/// Returns the end of the last whole line.
fn read_from(file: &LogFile, offset: u64, visit: &mut dyn FnMut(&[u8])) -> Result<u64, Error> {
    let reached =
        file.with_open(|file| lines::read(file, offset..file.metadata()?.len(), visit))?;
    Ok(reached.map_or(offset, |reached| reached.offset))
}

fn inode_of(file: &LogFile) -> Option<u64> {
    file.with_open(|file| Ok(file.metadata()?.ino())).ok().flatten()
}

/// Returns `None` if the log has no record, or starts with a line that is not one.
pub(super) fn oldest(folder: &Folder) -> Result<Option<Oldest>, Error> {
    let Some(file) = LogFile::all(folder)?.into_iter().find(|file| file.length > 0) else {
        let head = File::open(folder.head()).and_then(|file| Head::read(&file));
        let follows_deleted = matches!(head, Ok(Some(head)) if head.first > 1);
        return Ok(follows_deleted.then(|| Oldest { time: SystemTime::now(), follows_deleted }));
    };
    let mut oldest = None;
    file.with_open(|file| {
        lines::read(file, 0..1, &mut |line| {
            let link = serde_json::from_slice::<Link>(line);
            let follows_deleted = link.is_ok_and(|link| link.seq > 1);
            let times = TimeFinder::new().of_line(line);
            oldest = times.map(|times| Oldest { time: times.earliest, follows_deleted });
        })
    })?;
    Ok(oldest)
}
