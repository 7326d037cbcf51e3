//! What each addon did.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use crate::counts::{Addition, Counts};
use crate::hosts::{Hosts, HostsSeen};
use crate::record::Record;
use crate::time::Time;
use crate::timeline::{Bucket, Buckets, Scale};

const MAX_ADDONS: usize = 2000;
const MAX_TOOLS_EACH: usize = 200;
const MAX_HOSTS_EACH: usize = 1000;
const MAX_HOSTS_IN_ALL: usize = 50_000;

/// An addon, or a plugin that has tools or has blocked a call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct AddonSummary {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub hosts: Hosts,
    /// The least that was seen of any of its launches. `None` if that is not known.
    pub hosts_seen: Option<HostsSeen>,
    /// Whether some of its calls are from a release that recorded neither sessions nor hosts.
    #[serde(skip)]
    pub has_calls_without_session: bool,
    /// The time of its newest record.
    pub last: Time,
    /// The most called first.
    pub tools: Vec<ToolSummary>,
    /// On the scale of the summary's timeline.
    pub buckets: Vec<Bucket>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct ToolSummary {
    pub name: String,
    pub calls: u64,
    pub errors: u64,
    /// The time that all those calls took.
    pub ms: u64,
}

pub(crate) struct Addons {
    places: HashMap<String, usize>,
    rows: Vec<Row>,
    room_for_hosts: usize,
    /// How many records were of addons past the limit.
    pub(crate) records_left_out: u64,
}

#[derive(Default)]
struct Row {
    summary: AddonSummary,
    tools: HashMap<String, ToolSummary>,
    buckets: Buckets,
}

impl Addons {
    pub(crate) fn new() -> Self {
        let room_for_hosts = MAX_HOSTS_IN_ALL;
        Self { places: HashMap::new(), rows: Vec::new(), room_for_hosts, records_left_out: 0 }
    }

    /// Returns the addon's place in this table, if it has one.
    pub(crate) fn add(&mut self, addition: &Addition<'_>, bucket: Time) -> Option<usize> {
        let record = addition.record;
        let place = self.place_of(&record.addon)?;
        let row = &mut self.rows[place];
        row.summary.counts += &addition.counts;
        row.summary.last = row.summary.last.max(addition.time);
        row.summary.hosts.add(&addition.hosts, MAX_HOSTS_EACH, &mut self.room_for_hosts);
        row.buckets.add(bucket, &addition.counts);
        if addition.counts.calls > 0 {
            row.add_call(record);
        } else if addition.counts.launches > 0 {
            row.summary.hosts_seen = row.summary.hosts_seen.max(HostsSeen::of_launch(record));
        }
        Some(place)
    }

    fn place_of(&mut self, name: &str) -> Option<usize> {
        if let Some(place) = self.places.get(name) {
            return Some(*place);
        }
        if name.is_empty() {
            return None;
        }
        if self.rows.len() == MAX_ADDONS {
            self.records_left_out += 1;
            return None;
        }
        let place = self.rows.len();
        let summary = AddonSummary { name: name.to_owned(), ..AddonSummary::default() };
        self.rows.push(Row { summary, ..Row::default() });
        self.places.insert(name.to_owned(), place);
        Some(place)
    }

    pub(crate) fn name_at(&self, place: usize) -> &str {
        &self.rows[place].summary.name
    }

    pub(crate) fn merge_buckets_to(&mut self, scale: &Scale) {
        for row in &mut self.rows {
            row.buckets.merge_to(scale);
        }
    }

    /// The most called first.
    pub(crate) fn list(&self) -> Vec<AddonSummary> {
        let mut addons: Vec<_> = self.rows.iter().map(Row::to_summary).collect();
        addons.sort_by_cached_key(|addon| (Reverse(addon.counts.calls), addon.name.clone()));
        addons
    }
}

impl Row {
    fn add_call(&mut self, record: &Record<'_>) {
        self.summary.has_calls_without_session |= record.session.is_empty();
        let errors = u64::from(record.is_error());
        if let Some(tool) = self.tools.get_mut(&*record.tool) {
            tool.calls += 1;
            tool.errors += errors;
            tool.ms += record.ms;
        } else if self.tools.len() < MAX_TOOLS_EACH {
            let name = record.tool.to_string();
            self.tools.insert(name.clone(), ToolSummary { name, calls: 1, errors, ms: record.ms });
        }
    }

    fn to_summary(&self) -> AddonSummary {
        let mut tools: Vec<_> = self.tools.values().cloned().collect();
        tools.sort_by_cached_key(|tool| (Reverse(tool.calls), tool.name.clone()));
        AddonSummary { tools, buckets: self.buckets.list(), ..self.summary.clone() }
    }
}
