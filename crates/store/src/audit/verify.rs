//! Finds a record that was edited, removed or reordered.
//!
//! This takes no lock, so it neither waits for a writer nor holds one up.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use stockade_document::Problem;

use super::chain::{FIRST_HASH, HASH_KEY, Link, next_hash};
use super::folder::Folder;
use super::head::Head;
use crate::Error;

/// A fault that is found this many times is reported, although writers were at work each time.
const MAX_ATTEMPTS: usize = 10;

#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Verified {
    pub records: u64,
    /// The number of the oldest record. Those before it have been rotated away.
    pub first: u64,
}

#[derive(Debug, thiserror::Error)]
enum Alteration {
    #[error("it is not readable")]
    UnreadableHead,
    #[error("it is missing, so nothing shows where the log should end")]
    MissingHead,
    #[error("this line is not a record")]
    NotARecord,
    #[error("record {expected} was removed or moved: this is record {found}")]
    Missing { expected: u64, found: u64 },
    #[error("record {0} was edited")]
    Edited(u64),
    #[error("records {from} to {to} were removed from the end")]
    Cut { from: u64, to: u64 },
}

impl Alteration {
    fn found_in(&self, path: &Path, line: Option<usize>) -> Error {
        let hint = "keep the folder as evidence; moving it away starts a new log";
        Error::invalid(path)(Problem { line, ..Problem::new(self.to_string()).with_hint(hint) })
    }
}

/// What tells whether a writer has been at work.
#[derive(PartialEq, Eq)]
struct Extent {
    full_files: Vec<PathBuf>,
    /// `None` if the head is damaged.
    head: Option<Head>,
}

impl Extent {
    fn of(folder: &Folder) -> Result<Self, Error> {
        // A writer makes the head before any other file.
        let full_files = folder.full_files()?;
        let has_records = !full_files.is_empty() || folder.current().exists();
        let head = match File::open(folder.head()) {
            Err(error) if error.kind() == ErrorKind::NotFound && !has_records => {
                Ok(Some(Head::of_empty_log()))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err(Alteration::MissingHead.found_in(&folder.head(), None));
            }
            opened => opened.and_then(|file| Head::read(&file)),
        };
        Ok(Self { full_files, head: head.map_err(Error::io("read", &folder.head()))? })
    }
}

pub(super) fn verify(folder: &Folder) -> Result<Verified, Error> {
    let mut attempts = 0;
    loop {
        // The head is read before the records, so that it names none that are written later.
        let extent = Extent::of(folder)?;
        let current = match File::open(folder.current()) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened.map_err(Error::io("read", &folder.current()))?),
        };
        let has_rotated = folder.full_files()? != extent.full_files;
        if has_rotated {
            continue;
        }
        attempts += 1;
        let verified = verify_files(folder, &extent, current);
        // A rotation may have deleted a file that was still to be read.
        if verified.is_ok() || attempts == MAX_ATTEMPTS || Extent::of(folder)? == extent {
            return verified;
        }
    }
}

fn verify_files(
    folder: &Folder,
    extent: &Extent,
    current: Option<File>,
) -> Result<Verified, Error> {
    let Some(head) = &extent.head else {
        return Err(Alteration::UnreadableHead.found_in(&folder.head(), None));
    };
    let full_files = extent.full_files.iter().map(|path| (path.clone(), File::open(path)));
    let current = current.map(|file| (folder.current(), Ok(file)));

    let mut previous = None;
    let mut records = 0;
    for (path, file) in full_files.chain(current) {
        let mut reader = BufReader::new(file.map_err(Error::io("read", &path))?);
        for line_number in 1.. {
            let mut line = Vec::new();
            reader.read_until(b'\n', &mut line).map_err(Error::io("read", &path))?;
            // A killed writer leaves half a line. The head tells whether more than that is gone.
            let Some(line) = line.strip_suffix(b"\n") else { break };
            match check(line, previous.as_ref(), head) {
                Ok(link) => previous = Some(link),
                Err(alteration) => return Err(alteration.found_in(&path, Some(line_number))),
            }
            records += 1;
        }
    }

    let end = previous.map_or(head.first.saturating_sub(1), |last| last.seq);
    if end < head.seq {
        let cut = Alteration::Cut { from: end + 1, to: head.seq };
        return Err(cut.found_in(&folder.current(), None));
    }
    Ok(Verified { records, first: head.first })
}

fn check(line: &[u8], previous: Option<&Link>, head: &Head) -> Result<Link, Alteration> {
    let link: Link = serde_json::from_slice(line).map_err(|_| Alteration::NotARecord)?;
    let expected = match previous {
        Some(previous) => previous.seq + 1,
        // A writer that died while rotating may have left files from before `head.first`.
        None => link.seq.min(head.first),
    };
    if link.seq != expected {
        return Err(Alteration::Missing { expected, found: link.seq });
    }

    let previous_hash = match (previous, &link.prev) {
        (Some(previous), _) => previous.hash.as_bytes(),
        (None, Some(rotated_away)) => rotated_away.as_bytes(),
        (None, None) => &FIRST_HASH,
    };
    let ending = [HASH_KEY, link.hash.as_bytes(), b"\"}"].concat();
    let hash_holds = line
        .strip_suffix(&ending[..])
        .is_some_and(|body| next_hash(previous_hash, body) == link.hash.as_bytes());
    let differs_from_head = link.seq == head.seq && link.hash != head.hash;
    if !hash_holds || differs_from_head {
        return Err(Alteration::Edited(link.seq));
    }
    Ok(link)
}
