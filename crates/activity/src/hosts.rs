//! The hosts that were reached, and how many of them Stockade can see.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::record::Record;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Hosts {
    /// Names or addresses, each with its port unless that is 443.
    pub hosts: BTreeSet<String>,
    /// Whether further hosts were reached, past a limit.
    pub has_more_hosts: bool,
}

impl Hosts {
    pub(crate) fn of(record: &Record<'_>) -> Self {
        if record.event != "reached" {
            return Self::default();
        }
        let details = record.details();
        let hosts = details.texts("hosts").into_iter().collect();
        Self { hosts, has_more_hosts: details.number("left_out") > 0 }
    }

    /// Adds as many as there is room for. `shared_room` is what all the lists of its kind have left.
    pub(crate) fn add(&mut self, more: &Self, limit: usize, shared_room: &mut usize) {
        self.has_more_hosts |= more.has_more_hosts;
        for host in &more.hosts {
            if self.hosts.contains(host) {
                continue;
            }
            if self.hosts.len() < limit && *shared_room > 0 {
                self.hosts.insert(host.clone());
                *shared_room -= 1;
            } else {
                self.has_more_hosts = true;
            }
        }
    }
}

/// How much Stockade sees of where an addon connects. The later, the less.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HostsSeen {
    /// It has no network, or Stockade makes its connections.
    All,
    /// It has the whole network, so only the addresses of its new TCP connections are seen.
    Addresses,
    None,
}

impl HostsSeen {
    /// What a `launch` record says, if it does.
    pub(crate) fn of_launch(record: &Record<'_>) -> Option<Self> {
        match record.details().text("hosts_seen").as_str() {
            "all" => Some(Self::All),
            "addresses" => Some(Self::Addresses),
            "none" => Some(Self::None),
            _ => None,
        }
    }
}
