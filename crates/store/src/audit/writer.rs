//! Adds records to the log and rotates it, while other writers wait.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::SystemTime;

use serde::Serialize;
use stockade_policy::config::AuditSettings;

use super::chain::{Chain, Link};
use super::event::{Event, members};
use super::folder::{Folder, first_record};
use super::head::Head;
use crate::{Error, file};

/// What the log says about itself.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum LogEvent<'a> {
    /// Starts every file but the very first, with the hash that the chain goes on from.
    LogContinued { prev: &'a str },
    /// Stands in for records that could not be written.
    RecordsLost { count: u64 },
}

impl Event for LogEvent<'_> {}

/// Holds the log's lock until it is dropped.
pub(crate) struct Writer<'a> {
    folder: &'a Folder,
    head_file: File,
    head: Head,
    /// The size of the current file, once records have been appended to it.
    length: u64,
}

impl<'a> Writer<'a> {
    pub(super) fn lock(folder: &'a Folder) -> Result<Self, Error> {
        file::create_private_dir(&folder.0)?;
        let head_file = open(&folder.head()).map_err(write_failed(folder))?;
        head_file.lock().map_err(write_failed(folder))?;
        let head = Head::read(&head_file).unwrap_or_else(Head::of_empty_log);
        Ok(Self { folder, head_file, head, length: 0 })
    }

    /// Writes all of the records that `fill` adds, or none of them. Call [`Self::finish`] next.
    pub(crate) fn append(&mut self, fill: impl FnOnce(&mut Chain)) -> Result<(), Error> {
        self.try_append(fill).map_err(write_failed(self.folder))
    }

    fn try_append(&mut self, fill: impl FnOnce(&mut Chain)) -> io::Result<()> {
        let log = open(&self.folder.current())?;
        let Tail { length, last } = Tail::of(&log)?;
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
            push_now(&mut chain, &LogEvent::LogContinued { prev: &self.head.hash });
        }
        if self.head.lost > 0 {
            push_now(&mut chain, &LogEvent::RecordsLost { count: self.head.lost });
        }
        fill(&mut chain);

        // This drops half a line that a dying writer left.
        log.set_len(length)?;
        if let Err(error) = log.write_all_at(&chain.lines, length) {
            // Some lines may have been written, and a retry would repeat them.
            let _ = log.set_len(length);
            return Err(error);
        }
        self.length = length + chain.lines.len() as u64;
        self.head.seq = chain.seq;
        self.head.hash = String::from_utf8_lossy(&chain.hash).into_owned();
        self.head.lost = 0;
        Ok(())
    }

    /// Saves the head, and rotates a full log. Appended records stay written even if this fails.
    pub(crate) fn finish(mut self, settings: &AuditSettings) -> Result<(), Error> {
        self.head.write(&self.head_file).map_err(write_failed(self.folder))?;
        if self.length >= settings.max_size.0 {
            self.rotate(settings.keep).map_err(write_failed(self.folder))?;
        }
        Ok(())
    }

    /// Notes that records were given up, so that the next successful write marks the gap.
    pub(crate) fn note_lost(mut self, count: u64) -> Result<(), Error> {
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

        let full = self.folder.full_files();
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

pub(super) fn push_now(chain: &mut Chain, event: &impl Event) {
    chain.push(SystemTime::now(), |out| out.extend_from_slice(members(event).as_bytes()));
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
