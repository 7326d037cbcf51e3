//! Records that wait to be chained, since the log's lock was held when they were made.
//!
//! A waiting record is a line of the log without its number and its hash. Before a writer appends
//! a file of them, it adds to the file's name the number that they follow. If it dies before it
//! has deleted the file, the next writer can so tell which of them are in the log already.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::chain::Chain;
use super::event::{Dated, LogEvent, Now};
use crate::Error;
use crate::file::{self, Spool};

/// One append takes no further file once it has this much.
const MAX_BYTES_PER_APPEND: usize = 1 << 20;

pub(super) fn add(spool: &Spool, records: &[impl Dated]) -> Result<(), Error> {
    let mut lines = Vec::new();
    for record in records {
        let time = humantime::format_rfc3339_seconds(record.time());
        let _ = write!(lines, "{{\"time\":\"{time}\",");
        record.write_members(&mut lines);
        lines.extend_from_slice(b"}\n");
    }
    spool.add(&lines)
}

/// The records that no writer has begun to append, one a line.
pub(super) fn read(spool: &Spool) -> Result<String, Error> {
    let mut lines = String::new();
    for path in not_begun(spool)? {
        lines += &String::from_utf8_lossy(&file::read_if_present(&path)?.unwrap_or_default());
    }
    Ok(lines)
}

/// The files that no writer has begun to append.
pub(super) fn not_begun(spool: &Spool) -> Result<Vec<PathBuf>, Error> {
    let mut files = spool.files()?;
    files.retain(|path| follows(path).is_none());
    Ok(files)
}

/// Adds waiting records to the chain, and returns the files to delete once it is written.
/// `logged` is the number of the log's last record. The caller must hold the log's lock.
pub(super) fn take(spool: &Spool, logged: u64, chain: &mut Chain) -> Result<Vec<PathBuf>, Error> {
    let mut files = spool.files()?;
    // Those that were begun come first, since their numbers mean nothing once others are appended.
    files.sort_by_key(|path| follows(path).unwrap_or(u64::MAX));
    let mut taken = Vec::new();
    for path in files {
        let begun_after = follows(&path);
        if begun_after.is_none() && chain.lines.len() > MAX_BYTES_PER_APPEND {
            break;
        }
        let text = file::read(&path, file::MAX_FILE_BYTES)?;
        let text = String::from_utf8_lossy(&text);
        let count = text.lines().count() as u64;
        let written = begun_after.map_or(0, |before| logged.saturating_sub(before).min(count));

        let marked = path.with_extension(chain.seq.saturating_sub(written).to_string());
        fs::rename(&path, &marked).map_err(Error::io("rename", &path))?;
        for line in text.lines().skip(written as usize) {
            match members_of(line) {
                Some(members) => chain.push_members(members),
                None => chain.push(&Now(&LogEvent::RecordsLost { count: 1 })),
            }
        }
        taken.push(marked);
    }
    Ok(taken)
}

/// The number of the record that comes before the file's first, once a writer has begun on it.
fn follows(path: &Path) -> Option<u64> {
    path.extension()?.to_str()?.parse().ok()
}

/// Returns `None` for a line that is damaged.
fn members_of(line: &str) -> Option<&str> {
    serde_json::from_str::<IgnoredAny>(line).ok()?;
    let members = line.strip_prefix('{')?.strip_suffix('}')?;
    members.starts_with("\"time\":").then_some(members)
}

#[cfg(test)]
mod tests {
    use stockade_policy::config::AuditSettings;

    use super::*;
    use crate::Store;

    #[test]
    fn a_writer_that_died_part_way_causes_no_loss_and_no_repeat() {
        let lines: Vec<_> = (0..3).map(|n| format!("{{\"time\":\"t\",\"n\":{n}}}\n")).collect();
        for written in 0..=3 {
            let home = tempfile::tempdir().unwrap();
            let log = Store::at(home.path()).audit_log();
            let spool = Spool(home.path().join("audit/waiting"));
            spool.add(lines[..written].concat().as_bytes()).unwrap();
            log.chain_waiting(&AuditSettings::default()).unwrap();
            fs::write(spool.0.join("1-a.0"), lines.concat()).unwrap();
            fs::write(spool.0.join("0-earlier"), "damaged\n").unwrap();

            log.chain_waiting(&AuditSettings::default()).unwrap();
            let text = fs::read_to_string(log.current()).unwrap();
            let expected = ["\"n\":0", "\"n\":1", "\"n\":2", "records_lost"];
            assert!(text.lines().zip(expected).all(|(line, part)| line.contains(part)), "{text}");
            assert_eq!(log.verify().unwrap().records, 4);
            assert!(spool.files().unwrap().is_empty());
        }
    }
}
