//! Finds a record that was edited, removed or reordered.

use std::fs::File;
use std::io::{BufRead, BufReader};

use stockade_document::Problem;

use super::{AuditLog, FIRST_HASH, HASH_KEY, Head, Link, next_hash, read_head};
use crate::Error;

#[derive(Debug, Clone, Copy, Default, serde::Serialize)]
pub struct Verified {
    pub records: u64,
    /// The older ones have been rotated away.
    pub first: u64,
}

impl AuditLog {
    pub fn verify(&self) -> Result<Verified, Error> {
        let mut files = self.full_files();
        files.extend(Some(self.current()).filter(|current| current.exists()));
        let head_path = self.0.join("head");
        let head_file = match File::open(&head_path) {
            Err(_) if files.is_empty() => return Ok(Verified::default()),
            opened => opened
                .and_then(|file| file.lock_shared().map(|()| file))
                .map_err(Error::io("read", &head_path))?,
        };
        // Listed again, now that no writer can rotate.
        let files =
            self.full_files().into_iter().chain(Some(self.current()).filter(|c| c.exists()));
        let is_new = head_file.metadata().is_ok_and(|found| found.len() == 0);
        let head = read_head(&head_file).or(is_new.then(|| Head { first: 1, ..Head::default() }));
        let head =
            head.ok_or_else(|| Error::invalid(&head_path)(altered("it is not readable".into())))?;

        let (mut last, mut records) = (None::<Link>, 0);
        for path in files {
            let mut reader = BufReader::new(File::open(&path).map_err(Error::io("read", &path))?);
            for number in 1.. {
                let mut line = Vec::new();
                reader.read_until(b'\n', &mut line).map_err(Error::io("read", &path))?;
                // Half a line is what a killed writer leaves. The head tells if it was more.
                let Some(line) = line.strip_suffix(b"\n") else { break };
                let located =
                    |why| Error::invalid(&path)(Problem { line: Some(number), ..altered(why) });
                last = Some(check(line, last.as_ref(), &head).map_err(located)?);
                records += 1;
            }
        }
        let end = last.map_or(head.first.saturating_sub(1), |last| last.seq);
        if end < head.seq {
            let why = format!("records {} to {} were removed from the end", end + 1, head.seq);
            return Err(Error::invalid(&self.current())(altered(why)));
        }
        Ok(Verified { records, first: head.first })
    }
}

fn check(line: &[u8], last: Option<&Link>, head: &Head) -> Result<Link, String> {
    let link: Link = serde_json::from_slice(line).map_err(|_| "this line is not a record")?;
    let expected = last.map_or(link.seq.min(head.first), |last| last.seq + 1);
    if link.seq != expected {
        return Err(format!("record {expected} was removed or moved: this is record {}", link.seq));
    }
    let previous = last
        .map(|last| &last.hash)
        .or(link.prev.as_ref())
        .map_or(&FIRST_HASH[..], String::as_bytes);
    let ending = [HASH_KEY, link.hash.as_bytes(), b"\"}"].concat();
    let holds = line
        .strip_suffix(&ending[..])
        .is_some_and(|body| next_hash(previous, body) == link.hash.as_bytes());
    if !holds || link.seq == head.seq && link.hash != head.hash {
        return Err(format!("record {} was edited", link.seq));
    }
    Ok(link)
}

fn altered(why: String) -> Problem {
    Problem::new(why).with_hint("keep the folder as evidence; moving it away starts a new log")
}
