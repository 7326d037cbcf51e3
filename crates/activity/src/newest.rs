//! The newest records, for a list of what has just happened.

use std::cmp::Reverse;
use std::collections::VecDeque;

use serde::Serialize;

use crate::record::{Record, present};
use crate::time::Time;

const MAX_ENTRIES: usize = 200;
/// A longer record is counted, but not listed.
const MAX_LINE_BYTES: usize = 32 * 1024;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Entry {
    pub time: Time,
    /// The name that the log has for it, such as `call`, `denied` or `install`.
    pub event: String,
    pub addon: Option<String>,
    pub tool: Option<String>,
    pub session: Option<String>,
    pub client: Option<String>,
    /// A call's outcome, a refusal's reason, an approval's answer or a flow's mode.
    pub outcome: Option<String>,
    /// How long a call took, or waited for its approval.
    pub ms: u64,
    pub masked: u64,
    /// A flow's story, what was denied, a call's arguments if they are recorded, and the like.
    pub detail: Option<String>,
}

/// Most records are soon replaced, so each is kept as its line, and read only when it is listed.
#[derive(Default)]
pub(crate) struct Newest(VecDeque<(Time, String)>);

impl Newest {
    pub(crate) fn add(&mut self, time: Time, line: &str) {
        if line.len() > MAX_LINE_BYTES {
            return;
        }
        let oldest = if self.0.len() == MAX_ENTRIES { self.0.pop_front() } else { None };
        let (_, mut buffer) = oldest.unwrap_or_default();
        line.clone_into(&mut buffer);
        self.0.push_back((time, buffer));
    }

    /// The newest first.
    pub(crate) fn list(&self) -> Vec<Entry> {
        let mut entries = Vec::new();
        for (time, line) in self.0.iter().rev() {
            entries.extend(Record::parse(line).map(|record| Entry::new(*time, &record)));
        }
        entries.sort_by_key(|entry| Reverse(entry.time));
        entries
    }
}

impl Entry {
    fn new(time: Time, record: &Record<'_>) -> Self {
        let details = record.details();
        let first_of = |keys: &[&str]| keys.iter().find_map(|key| present(&details.text(key)));
        let detail = match &*record.event {
            "denied" => present(&details.texts("denials").join("; ")),
            "page_denied" => present(&details.texts("sources").join(", ")),
            "records_lost" => Some(details.number("count").to_string()),
            _ => first_of(&["message", "arguments", "why", "hook", "version", "key", "name"]),
        };
        Self {
            time,
            event: record.event.to_string(),
            addon: present(&record.addon),
            tool: present(&record.tool),
            session: present(&record.session),
            client: present(&record.client),
            outcome: first_of(&["outcome", "reason", "answer", "mode"]),
            ms: record.ms,
            masked: record.masked,
            detail,
        }
    }
}
