//! What was done in each session.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::BuildHasher;

use serde::Serialize;

use crate::addons::Addons;
use crate::counts::{Addition, Counts};
use crate::hosts::Hosts;
use crate::record::present;
use crate::time::Time;

/// The newest this many sessions are always kept. Older ones go when there are twice as many.
const MAX_SESSIONS: usize = 10_000;
/// A session that has gone is still counted, by a hash of its id.
const MAX_COUNTED_SESSIONS: usize = 1_000_000;
/// The limit on the rows of all sessions together, each of which is one addon in one session. At the
/// limit, the oldest sessions give theirs up.
const MAX_ROWS: usize = 50_000;
const MAX_HOSTS_EACH: usize = 200;
const MAX_HOSTS_IN_ALL: usize = 100_000;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct SessionSummary {
    /// `None` for the records that name no session, such as those of release 0.1.0.
    pub id: Option<String>,
    pub client: Option<String>,
    pub workspace: Option<String>,
    /// The times of its first and its last record in the period.
    pub first: Time,
    pub last: Time,
    #[serde(flatten)]
    pub counts: Counts,
    /// The most called first.
    pub addons: Vec<SessionAddon>,
    /// Whether `addons` is incomplete, since newer sessions needed the room.
    pub has_more_addons: bool,
}

/// What one addon did in one session.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct SessionAddon {
    pub name: String,
    #[serde(flatten)]
    pub counts: Counts,
    #[serde(flatten)]
    pub hosts: Hosts,
}

#[derive(Default)]
pub(crate) struct Sessions {
    /// By id, which is empty for the records without one.
    kept: HashMap<String, Session>,
    counted: HashSet<u64>,
    room: Room,
}

struct Session {
    summary: SessionSummary,
    /// By the addon's place in [`Addons`].
    rows: BTreeMap<usize, Box<(Counts, Hosts)>>,
}

struct Room {
    rows: usize,
    hosts: usize,
}

impl Default for Room {
    fn default() -> Self {
        Self { rows: MAX_ROWS, hosts: MAX_HOSTS_IN_ALL }
    }
}

impl Sessions {
    pub(crate) fn add(&mut self, addition: &Addition<'_>, addon: Option<usize>) {
        if self.room.rows == 0 || self.room.hosts == 0 {
            self.free_oldest_rows();
        }
        let id = &*addition.record.session;
        let session = match self.kept.get_mut(id) {
            Some(session) => session,
            None => {
                self.make_room_for(id);
                self.kept.entry(id.to_owned()).or_insert(Session::new(id, addition.time))
            }
        };
        session.add(addition);

        let Some(addon) = addon else { return };
        let (counts, hosts) = &mut **session.rows.entry(addon).or_insert_with(|| {
            self.room.rows -= 1;
            Box::default()
        });
        *counts += &addition.counts;
        hosts.add(&addition.hosts, MAX_HOSTS_EACH, &mut self.room.hosts);
    }

    fn make_room_for(&mut self, id: &str) {
        if !id.is_empty() && self.counted.len() < MAX_COUNTED_SESSIONS {
            self.counted.insert(self.kept.hasher().hash_one(id));
        }
        if self.kept.len() < 2 * MAX_SESSIONS {
            return;
        }
        let mut all: Vec<_> = self.kept.drain().collect();
        all.sort_by_key(|(_, session)| Reverse(session.summary.last));
        for (_, mut dropped) in all.drain(MAX_SESSIONS..) {
            dropped.give_up_rows(&mut self.room);
        }
        self.kept.extend(all);
    }

    fn free_oldest_rows(&mut self) {
        let mut sessions: Vec<_> = self.kept.values_mut().collect();
        sessions.sort_by_key(|session| session.summary.last);
        for session in sessions {
            if self.room.rows >= MAX_ROWS / 4 && self.room.hosts >= MAX_HOSTS_IN_ALL / 4 {
                break;
            }
            session.give_up_rows(&mut self.room);
        }
    }

    /// How many sessions there were, not counting the records without one.
    pub(crate) fn count(&self) -> usize {
        self.counted.len()
    }

    /// The latest first.
    pub(crate) fn list(&self, addons: &Addons, limit: usize) -> Vec<SessionSummary> {
        let mut all: Vec<_> = self.kept.iter().collect();
        all.sort_by_key(|(id, session)| (Reverse(session.summary.last), *id));
        all.truncate(limit.min(MAX_SESSIONS));
        all.into_iter().map(|(_, session)| session.to_summary(addons)).collect()
    }
}

impl Session {
    fn new(id: &str, first: Time) -> Self {
        let summary = SessionSummary { id: present(id), first, ..SessionSummary::default() };
        Self { summary, rows: BTreeMap::new() }
    }

    fn add(&mut self, addition: &Addition<'_>) {
        let summary = &mut self.summary;
        summary.counts += &addition.counts;
        summary.first = summary.first.min(addition.time);
        summary.last = summary.last.max(addition.time);
        // The records without a session may be of any number of clients.
        if summary.id.is_none() {
            return;
        }
        if summary.client.is_none() {
            summary.client = present(&addition.record.client);
        }
        if summary.workspace.is_none() {
            summary.workspace = present(&addition.record.workspace);
        }
    }

    fn give_up_rows(&mut self, room: &mut Room) {
        for row in std::mem::take(&mut self.rows).into_values() {
            let (_, hosts) = *row;
            room.rows += 1;
            room.hosts += hosts.hosts.len();
            self.summary.has_more_addons = true;
        }
    }

    fn to_summary(&self, all_addons: &Addons) -> SessionSummary {
        let mut addons = Vec::new();
        for (place, row) in &self.rows {
            let (counts, hosts) = (**row).clone();
            addons.push(SessionAddon {
                name: all_addons.name_at(*place).to_owned(),
                counts,
                hosts,
            });
        }
        addons.sort_by_cached_key(|addon| (Reverse(addon.counts.calls), addon.name.clone()));
        SessionSummary { addons, ..self.summary.clone() }
    }
}
