//! Finds a record that was edited, removed or reordered.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use stockade_document::Problem;

use super::chain::{FIRST_HASH, HASH_KEY, Link, next_hash};
use super::folder::Folder;
use super::head::Head;
use crate::Error;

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

pub(super) fn verify(folder: &Folder) -> Result<Verified, Error> {
    let head_path = folder.head();
    let head_file = match File::open(&head_path) {
        Ok(file) => file,
        Err(_) if folder.record_files().is_empty() => return Ok(Verified::default()),
        Err(error) => return Err(Error::io("read", &head_path)(error)),
    };
    // No writer can append or rotate while this lock is held.
    head_file.lock_shared().map_err(Error::io("read", &head_path))?;
    let is_new = head_file.metadata().is_ok_and(|metadata| metadata.len() == 0);
    let head = if is_new { Some(Head::of_empty_log()) } else { Head::read(&head_file) };
    let head = head.ok_or_else(|| Alteration::UnreadableHead.found_in(&head_path, None))?;

    let mut previous = None;
    let mut records = 0;
    for path in folder.record_files() {
        let mut reader = BufReader::new(File::open(&path).map_err(Error::io("read", &path))?);
        for line_number in 1.. {
            let mut line = Vec::new();
            reader.read_until(b'\n', &mut line).map_err(Error::io("read", &path))?;
            // A killed writer leaves half a line. The head tells whether more than that is gone.
            let Some(line) = line.strip_suffix(b"\n") else { break };
            match check(line, previous.as_ref(), &head) {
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
