//! The audit log: JSON lines, each ending in a hash of itself and of the hash before it.
//!
//! `audit.jsonl` is the current file, and a full one is renamed after its first record's number.
//! `head` is the writers' lock, and says where the log starts and ends, so that a cut shows.

mod change;
mod event;
mod verify;

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use stockade_policy::config::AuditSettings;

pub use self::change::{ChangeEvent, ClientFile, EntryVersion, OracleVersion};
pub use self::event::Event;
pub use self::verify::Verified;
use crate::{Error, Store, file};

const HASH_KEY: &[u8] = b",\"hash\":\"";
/// The head is rewritten in place, always at this length, which one write cannot tear.
const HEAD_BYTES: usize = 256;
const FIRST_HASH: [u8; 64] = [b'0'; 64];
/// Written first in every file but the very first, with the hash that the chain goes on from.
const CONTINUED: &str = "log_continued";

#[derive(Debug, Clone)]
pub struct AuditLog(PathBuf);

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Head {
    /// The number of the oldest record that has not been rotated away.
    first: u64,
    seq: u64,
    hash: String,
}

#[derive(Deserialize)]
struct Link {
    seq: u64,
    hash: String,
    /// Only in a [`CONTINUED`] record.
    prev: Option<String>,
}

impl Store {
    pub fn audit_log(&self) -> AuditLog {
        AuditLog(self.data_dir.join("audit"))
    }
}

/// A record's own members, as JSON without the braces.
pub(crate) fn members(event: &str, details: &Value) -> String {
    let details = details.to_string();
    let inner =
        details.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or_default();
    format!("\"event\":\"{event}\"{}{inner}", if inner.is_empty() { "" } else { "," })
}

impl AuditLog {
    pub fn current(&self) -> PathBuf {
        self.0.join("audit.jsonl")
    }

    /// The oldest first.
    pub fn full_files(&self) -> Vec<PathBuf> {
        file::entries(&self.0).into_iter().filter(|path| first_number(path).is_some()).collect()
    }

    pub fn record(&self, settings: &AuditSettings, event: &impl Event) -> Result<(), Error> {
        let members = event::members(event);
        self.append(settings, |chain| {
            chain.push(SystemTime::now(), |out| out.extend(members.as_bytes()))
        })
    }

    pub fn record_untyped(
        &self,
        settings: &AuditSettings,
        event: &str,
        details: &Value,
    ) -> Result<(), Error> {
        let members = members(event, details);
        self.append(settings, |chain| {
            chain.push(SystemTime::now(), |out| out.extend(members.as_bytes()))
        })
    }

    pub(crate) fn append(
        &self,
        settings: &AuditSettings,
        fill: impl FnOnce(&mut Chain),
    ) -> Result<(), Error> {
        file::create_private_dir(&self.0)?;
        self.try_append(settings, fill).map_err(Error::io("write the audit log", &self.current()))
    }

    fn try_append(
        &self,
        settings: &AuditSettings,
        fill: impl FnOnce(&mut Chain),
    ) -> io::Result<()> {
        let open = |path| {
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .mode(0o600)
                .open(path)
        };
        let head_file = open(self.0.join("head"))?;
        head_file.lock()?;
        let mut head = read_head(&head_file).unwrap_or(Head { first: 1, ..Head::default() });
        let log = open(self.current())?;
        let (length, last) = last_link(&log)?;
        // A writer can die between its two writes. A log that is behind its head was cut, and
        // going on from the head keeps that gap in plain view.
        if let Some(last) = last.filter(|last| last.seq > head.seq) {
            (head.seq, head.hash) = (last.seq, last.hash);
        }

        let hash = head.hash.as_bytes().try_into().unwrap_or(FIRST_HASH);
        let mut chain = Chain { lines: Vec::new(), seq: head.seq, hash, second: None };
        if length == 0 && head.seq > 0 {
            let members = members(CONTINUED, &serde_json::json!({ "prev": head.hash }));
            chain.push(SystemTime::now(), |out| out.extend(members.as_bytes()));
        }
        fill(&mut chain);
        // This drops half a line that a dying writer left.
        log.set_len(length)?;
        log.write_all_at(&chain.lines, length)?;
        (head.seq, head.hash) = (chain.seq, String::from_utf8_lossy(&chain.hash).into_owned());
        write_head(&head_file, &head)?;
        if length + chain.lines.len() as u64 >= settings.max_size.0 {
            self.rotate(&head_file, head, settings.keep)?;
        }
        Ok(())
    }

    fn rotate(&self, head_file: &File, mut head: Head, keep: u64) -> io::Result<()> {
        let mut first_line = Vec::new();
        io::BufRead::read_until(
            &mut io::BufReader::new(File::open(self.current())?),
            b'\n',
            &mut first_line,
        )?;
        let first = serde_json::from_slice(&first_line).map_or(head.seq, |link: Link| link.seq);
        fs::rename(self.current(), self.0.join(format!("audit.{first:020}.jsonl")))?;

        let full = self.full_files();
        let (dropped, kept) =
            full.split_at(full.len().saturating_sub(keep.try_into().unwrap_or(usize::MAX)));
        if !dropped.is_empty() {
            head.first = kept.first().and_then(|path| first_number(path)).unwrap_or(head.seq + 1);
            write_head(head_file, &head)?;
        }
        dropped.iter().try_for_each(fs::remove_file)
    }
}

/// Records being added to the log.
pub(crate) struct Chain {
    lines: Vec<u8>,
    seq: u64,
    /// In hex.
    hash: [u8; 64],
    /// The last time that was written, since many records share one.
    second: Option<(u64, String)>,
}

impl Chain {
    pub(crate) fn push(&mut self, time: SystemTime, members: impl FnOnce(&mut Vec<u8>)) {
        let second = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        self.second.take_if(|(cached, _)| *cached != second);
        let (_, time) = self
            .second
            .get_or_insert_with(|| (second, humantime::format_rfc3339_seconds(time).to_string()));
        let start = self.lines.len();
        self.seq += 1;
        let _ = write!(self.lines, "{{\"seq\":{},\"time\":\"{time}\",", self.seq);
        members(&mut self.lines);
        self.hash = next_hash(&self.hash, &self.lines[start..]);
        for part in [HASH_KEY, &self.hash, b"\"}\n"] {
            self.lines.extend_from_slice(part);
        }
    }
}

fn next_hash(previous: &[u8], record: &[u8]) -> [u8; 64] {
    let mut text = FIRST_HASH;
    let _ = hex::encode_to_slice(
        Sha256::new().chain_update(previous).chain_update(record).finalize(),
        &mut text,
    );
    text
}

fn first_number(path: &Path) -> Option<u64> {
    path.file_name()?.to_str()?.strip_prefix("audit.")?.strip_suffix(".jsonl")?.parse().ok()
}

fn read_head(file: &File) -> Option<Head> {
    let mut bytes = [0; HEAD_BYTES];
    file.read_exact_at(&mut bytes, 0).ok()?;
    serde_json::from_slice(&bytes).ok()
}

fn write_head(file: &File, head: &Head) -> io::Result<()> {
    file.write_all_at(format!("{:HEAD_BYTES$}", serde_json::to_string(head)?).as_bytes(), 0)
}

/// The length of the log's whole lines, and the last of them.
fn last_link(log: &File) -> io::Result<(u64, Option<Link>)> {
    let (length, mut window) = (log.metadata()?.len(), 4096);
    loop {
        let start = length.saturating_sub(window);
        let mut tail = vec![0; (length - start) as usize];
        log.read_exact_at(&mut tail, start)?;
        let mut pieces = tail.rsplitn(3, |byte| *byte == b'\n');
        let (torn, last) = (pieces.next().unwrap_or_default(), pieces.next());
        if start == 0 || pieces.next().is_some() {
            return Ok((
                length - torn.len() as u64,
                last.and_then(|line| serde_json::from_slice(line).ok()),
            ));
        }
        window *= 4;
    }
}
