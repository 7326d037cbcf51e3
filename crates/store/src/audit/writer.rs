//! Adds records to the log and rotates it, under the log's lock.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use stockade_policy::config::AuditSettings;

use super::chain::{Chain, Link};
use super::event::{LogEvent, Now};
use super::folder::{Folder, first_record};
use super::head::Head;
use super::waiting;
use crate::{Error, file};

/// Holds the log's lock until it is dropped.
pub(super) struct Writer<'a> {
    folder: &'a Folder,
    head_file: File,
    head: Head,
    /// The size of the current file, once records have been appended to it.
    length: u64,
    /// The files of the waiting records that have been appended.
    chained: Vec<PathBuf>,
}

impl<'a> Writer<'a> {
    /// Returns `None` if another writer has the lock.
    pub(super) fn try_lock(folder: &'a Folder) -> Result<Option<Self>, Error> {
        file::create_private_dir(&folder.0)?;
        let head_file = open(&folder.head()).map_err(write_failed(folder))?;
        if !file::try_lock(&head_file, &folder.head())? {
            return Ok(None);
        }
        let head = Head::read(&head_file).map_err(write_failed(folder))?;
        let head = head.unwrap_or_else(Head::of_empty_log);
        Ok(Some(Self { folder, head_file, head, length: 0, chained: Vec::new() }))
    }

    /// Writes waiting records and then all that `fill` adds, or nothing. Call [`Self::finish`] next.
    pub(super) fn append(&mut self, fill: impl FnOnce(&mut Chain)) -> Result<(), Error> {
        let log = open(&self.folder.current()).map_err(write_failed(self.folder))?;
        let Tail { length, last } = Tail::of(&log).map_err(write_failed(self.folder))?;
        // A writer can die between its two writes, which leaves the log ahead of the head. A log
        // that is behind the head was cut, and going on from the head keeps that gap visible.
        if let Some(last) = last
            && last.seq > self.head.seq
        {
            self.head.seq = last.seq;
            self.head.hash = last.hash;
        }

        let mut chain = Chain::after(self.head.seq, &self.head.hash);
        if length == 0 && self.head.seq > 0 {
            chain.push(&Now(&LogEvent::LogContinued { prev: &self.head.hash }));
        }
        if self.head.lost > 0 {
            chain.push(&Now(&LogEvent::RecordsLost { count: self.head.lost }));
        }
        self.chained = waiting::take(&self.folder.waiting(), self.head.seq, &mut chain)?;
        fill(&mut chain);

        // This drops half a line that a dying writer left.
        log.set_len(length).map_err(write_failed(self.folder))?;
        if let Err(error) = log.write_all_at(&chain.lines, length) {
            // Some lines may have been written, and a retry would repeat them.
            let _ = log.set_len(length);
            return Err(write_failed(self.folder)(error));
        }
        self.length = length + chain.lines.len() as u64;
        self.head.seq = chain.seq;
        self.head.hash = String::from_utf8_lossy(&chain.hash).into_owned();
        self.head.lost = 0;
        Ok(())
    }

    /// Saves the head, and rotates a full log. Appended records stay written even if this fails.
    pub(super) fn finish(mut self, settings: &AuditSettings) -> Result<(), Error> {
        self.head.write(&self.head_file).map_err(write_failed(self.folder))?;
        for path in &self.chained {
            file::remove_if_present(path)?;
        }
        if self.length >= settings.max_size.0 {
            self.rotate(settings.keep).map_err(write_failed(self.folder))?;
        }
        Ok(())
    }

    /// Notes that records were given up, so that the next successful write marks the gap.
    pub(super) fn note_lost(mut self, count: u64) -> Result<(), Error> {
        self.head.lost = self.head.lost.saturating_add(count);
        self.head.write(&self.head_file).map_err(write_failed(self.folder))
    }

    fn rotate(&mut self, keep: u64) -> io::Result<()> {
        let current = self.folder.current();
        let mut first_line = Vec::new();
        BufReader::new(File::open(&current)?).read_until(b'\n', &mut first_line)?;
        let first = match serde_json::from_slice::<Link>(&first_line) {
            Ok(link) => link.seq,
            Err(_) => self.head.seq,
        };
        fs::rename(current, self.folder.full_file(first))?;

        let full = self.folder.full_files().map_err(io::Error::other)?;
        let keep = usize::try_from(keep).unwrap_or(usize::MAX);
        let (expired, kept) = full.split_at(full.len().saturating_sub(keep));
        if expired.is_empty() {
            return Ok(());
        }
        // The head changes first, so that a crash here does not look like a cut.
        let first_kept = kept.first().and_then(|path| first_record(path));
        self.head.first = first_kept.unwrap_or(self.head.seq + 1);
        self.head.write(&self.head_file)?;
        for path in expired {
            fs::remove_file(path)?;
        }
        Ok(())
    }
}

fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).mode(0o600).open(path)
}

fn write_failed(folder: &Folder) -> impl FnOnce(io::Error) -> Error {
    |error| Error::io("write the audit log", &folder.current())(error)
}

/// The end of the current file.
struct Tail {
    /// The length of the file's whole lines.
    length: u64,
    /// The last whole line, if it is a record.
    last: Option<Link>,
}

impl Tail {
    fn of(log: &File) -> io::Result<Self> {
        let file_length = log.metadata()?.len();
        let mut window = 4096;
        loop {
            let start = file_length.saturating_sub(window);
            let mut bytes = vec![0; (file_length - start) as usize];
            log.read_exact_at(&mut bytes, start)?;
            let mut pieces = bytes.rsplitn(3, |byte| *byte == b'\n');
            let torn = pieces.next().unwrap_or_default();
            let last_line = pieces.next();
            let holds_whole_line = start == 0 || pieces.next().is_some();
            if holds_whole_line {
                let last = last_line.and_then(|line| serde_json::from_slice(line).ok());
                return Ok(Self { length: file_length - torn.len() as u64, last });
            }
            window *= 4;
        }
    }
}
