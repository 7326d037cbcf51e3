//! The user's own switches of an entry, as a team's file has them.

use serde::Serialize;
use serde_json::{Value, json};
use stockade_document::{Problem, Table};
use stockade_manifest::timeouts::Timeouts;
use stockade_permissions::append_new;
use stockade_policy::asking::AskPattern;
use stockade_policy::flow::LabelOverrides;
use stockade_policy::hiding::{Filter, ToolRules};
use stockade_policy::server::ServerEntry;
use stockade_store::Applied;
use stockade_types::{Globs, check_paths};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(super) struct TeamSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) workspaces: Option<Vec<String>>,
    #[serde(flatten)]
    timeouts: Timeouts,
    #[serde(skip_serializing_if = "Option::is_none")]
    explain: Option<bool>,
    #[serde(skip_serializing_if = "is_true")]
    redact: bool,
    #[serde(skip_serializing_if = "is_true")]
    pin_tools: bool,
    #[serde(skip_serializing_if = "LabelOverrides::is_empty")]
    pub(super) labels: LabelOverrides,
    #[serde(skip_serializing_if = "ToolRules::is_empty")]
    pub(super) tools: ToolRules,
}

impl TeamSettings {
    pub(super) fn of(server: &ServerEntry) -> Self {
        let mut settings = Self {
            workspaces: server.workspaces.clone(),
            timeouts: server.timeouts,
            explain: server.explain,
            redact: server.redact,
            pin_tools: server.pin_tools,
            labels: server.labels.clone(),
            tools: server.tools.clone(),
        };
        if server.alias.is_some() {
            settings.forget_name(&server.name);
        }
        settings
    }

    /// A file has only one of an aliased entry's two names, so its restrictions must hold without the
    /// other.
    pub(super) fn forget_name(&mut self, addon: &str) {
        let prefix = &format!("{addon}__");
        for globs in &mut self.tools.filter.deny {
            globs.strip_prefix(prefix);
        }
        for pattern in &mut self.tools.ask.0 {
            if let AskPattern::Names(globs) = pattern {
                globs.strip_prefix(prefix);
            }
        }
        self.labels.strip_prefix(prefix);
    }

    pub(super) fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        Ok(Self {
            workspaces: table.checked("workspaces", |paths: &Vec<String>| check_paths(paths))?,
            timeouts: Timeouts::read(table)?,
            explain: table.optional("explain")?,
            redact: table.optional("redact")?.unwrap_or(true),
            pin_tools: table.optional("pin_tools")?.unwrap_or(true),
            labels: LabelOverrides::read(table)?,
            tools: ToolRules::read(table.table_or_empty("tools")?)?,
        })
    }

    pub(super) fn put_into(&self, server: &mut ServerEntry) {
        server.workspaces.clone_from(&self.workspaces);
        server.timeouts = either(self.timeouts, server.timeouts);
        server.explain = self.explain;
        server.redact = self.redact;
        server.pin_tools = self.pin_tools;
        server.labels.clone_from(&self.labels);
        server.tools.clone_from(&self.tools);
    }

    /// Keeps what the user has added to an installed entry, unless that would loosen these settings.
    /// `earlier` is what a team's file brought the last time.
    pub(super) fn keep_own(&mut self, installed: &Self, earlier: &Applied) {
        if self.workspaces.is_none() {
            self.workspaces.clone_from(&installed.workspaces);
        }
        self.timeouts = either(self.timeouts, installed.timeouts);
        self.explain = self.explain.or(installed.explain);
        self.labels.add_additions_of(&installed.labels, &earlier.labels);

        let ToolRules { filter: Filter { allow, mut deny }, mut ask } = installed.tools.clone();
        deny.retain(|globs| !lists(&earlier.tools["deny"], globs));
        append_new(&mut self.tools.filter.deny, &deny);
        ask.0.retain(|pattern| !lists(&earlier.tools["ask"], pattern));
        self.tools.ask.add_all(&ask);
        if let Some(own) = allow.filter(|allow| json!(allow) != earlier.tools["allow"]) {
            let filter = &mut self.tools.filter;
            filter.allow = Some(match &filter.allow {
                Some(teams) => allowed_by_both(teams, &own),
                None => own,
            });
        }
    }

    /// Keeps the guards off that the user has turned off in an installed entry.
    pub(super) fn keep_switches(&mut self, installed: &Self) {
        self.redact &= installed.redact;
        self.pin_tools &= installed.pin_tools;
    }
}

fn is_true(switch: &bool) -> bool {
    *switch
}

fn either(first: Timeouts, second: Timeouts) -> Timeouts {
    Timeouts {
        start_timeout_secs: first.start_timeout_secs.or(second.start_timeout_secs),
        call_timeout_secs: first.call_timeout_secs.or(second.call_timeout_secs),
        idle_timeout_secs: first.idle_timeout_secs.or(second.idle_timeout_secs),
    }
}

fn lists(list: &Value, item: &impl Serialize) -> bool {
    list.as_array().is_some_and(|items| items.contains(&json!(item)))
}

/// What two globs have in common is not a glob. So only those stay that both lists have, and the
/// plain names that the other list covers.
fn allowed_by_both(one: &[Globs], other: &[Globs]) -> Vec<Globs> {
    let mut both = Vec::new();
    for (list, other) in [(one, other), (other, one)] {
        for globs in list {
            let text = globs.text();
            let is_covered = |name: &str| {
                !name.contains(['*', '?', '[']) && other.iter().any(|one| one.matches_any(&[name]))
            };
            if other.contains(globs) || text.split('|').all(is_covered) {
                append_new(&mut both, std::slice::from_ref(globs));
            }
        }
    }
    both
}
