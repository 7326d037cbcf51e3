//! How records are numbered, and linked by their hashes.

use std::time::{Duration, SystemTime};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::event::Dated;

pub(super) const HASH_KEY: &[u8] = b",\"hash\":\"";
/// What the log's very first record is chained to.
pub(super) const FIRST_HASH: HexHash = [b'0'; 64];

/// A record that is written later than this after it was made says when, in the member `written`.
/// A search by time can then tell that the records before it may be newer than it is.
pub(super) const MAX_UNMARKED_DELAY: Duration = Duration::from_secs(3);
const WRITTEN_KEY: &str = ",\"written\":\"";

type HexHash = [u8; 64];

/// The members of a record that tie it to the others.
#[derive(Deserialize)]
pub(super) struct Link {
    pub(super) seq: u64,
    pub(super) hash: String,
    /// The previous record's hash. Only the first record of a rotated log's next file has it.
    pub(super) prev: Option<String>,
}

/// Records that are about to be added to the log.
pub(super) struct Chain {
    pub(super) lines: Vec<u8>,
    /// The number and the hash of the last record so far.
    pub(super) seq: u64,
    pub(super) hash: HexHash,
    /// The last time that was written, as seconds and as a member. Many records share a second.
    formatted_time: Option<(u64, String)>,
    now: SystemTime,
    /// A record from before this second is late.
    late_before: u64,
}

impl Chain {
    /// Goes on from the record that has this number and this hash.
    pub(super) fn after(seq: u64, hash: &str) -> Self {
        let hash = hash.as_bytes().try_into().unwrap_or(FIRST_HASH);
        let now = SystemTime::now();
        let late_before = second_of(now).saturating_sub(MAX_UNMARKED_DELAY.as_secs());
        Self { lines: Vec::new(), seq, hash, formatted_time: None, now, late_before }
    }

    pub(super) fn push(&mut self, record: &impl Dated) {
        let start = self.begin_record();
        let time = record.time();
        let second = second_of(time);
        let (_, member) = match &mut self.formatted_time {
            Some(cached) if cached.0 == second => cached,
            stale => {
                let time = humantime::format_rfc3339_seconds(time);
                stale.insert((second, format!("\"time\":\"{time}\",")))
            }
        };
        self.lines.extend_from_slice(member.as_bytes());
        record.write_members(&mut self.lines);
        self.mark_if_late(second);
        self.end_record(start);
    }

    /// Adds a record whose members, starting with its time, are JSON already.
    pub(super) fn push_members(&mut self, members: &str) {
        let start = self.begin_record();
        self.lines.extend_from_slice(members.as_bytes());
        if let Some(Ok(time)) = members.split('"').nth(3).map(humantime::parse_rfc3339) {
            self.mark_if_late(second_of(time));
        }
        self.end_record(start);
    }

    fn mark_if_late(&mut self, second: u64) {
        if second < self.late_before {
            let now = humantime::format_rfc3339_seconds(self.now);
            self.lines.extend_from_slice(format!("{WRITTEN_KEY}{now}\"").as_bytes());
        }
    }

    /// Returns where the record starts.
    fn begin_record(&mut self) -> usize {
        let start = self.lines.len();
        self.seq += 1;
        self.lines.extend_from_slice(b"{\"seq\":");
        let _ = serde_json::to_writer(&mut self.lines, &self.seq);
        self.lines.push(b',');
        start
    }

    fn end_record(&mut self, start: usize) {
        self.hash = next_hash(&self.hash, &self.lines[start..]);
        for part in [HASH_KEY, &self.hash, b"\"}\n"] {
            self.lines.extend_from_slice(part);
        }
    }
}

fn second_of(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// The members of a line that are the same whether it waits or has been chained.
pub(super) fn own_members(line: &str) -> &str {
    let Some(numbered) = line.strip_prefix("{\"seq\":") else {
        let line = line.trim_end();
        return line.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(line);
    };
    let (_, members) = numbered.split_once(',').unwrap_or_default();
    let (members, _) = members.rsplit_once(",\"hash\":\"").unwrap_or_default();
    members.rsplit_once(WRITTEN_KEY).map_or(members, |(own, _)| own)
}

pub(super) fn next_hash(previous: &[u8], record: &[u8]) -> HexHash {
    let digest = Sha256::new().chain_update(previous).chain_update(record).finalize();
    let mut hash = FIRST_HASH;
    // The lengths fit, so this cannot fail.
    let _ = hex::encode_to_slice(digest, &mut hash);
    hash
}
