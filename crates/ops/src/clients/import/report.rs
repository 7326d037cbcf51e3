//! An import's plan or its outcome, as plain data without any secret's value.

use std::path::PathBuf;

use stockade_clients::{Client, ClientEntry, Move, Stay, is_usual_variable};
use stockade_permissions::Capabilities;
use stockade_policy::flow::Labels;

use super::discover::Servers;
use super::locks::{LockChange, ProjectAdvice};
use crate::clients::config::is_outside_stockade;
use crate::context::Ops;

pub struct Report {
    pub moves: Vec<Moving>,
    pub stays: Vec<Staying>,
    pub locks: Vec<LockChange>,
    pub advice: Vec<ProjectAdvice>,
    /// Whether a file could not be read or written.
    pub had_failure: bool,
}

/// One entry in a client's file.
pub struct ListedServer {
    pub name: String,
    pub client: Client,
    pub file: PathBuf,
    /// The project that the entry is limited to.
    pub project: Option<PathBuf>,
}

/// One addon, and every entry that it stands for.
pub struct Moving {
    pub addon: String,
    /// The name that its project knows it by, if that is another.
    pub alias: Option<String>,
    pub entries: Vec<ListedServer>,
    pub summary: String,
    /// Whether an earlier import has installed the addon.
    pub is_installed: bool,
    pub capabilities: Option<Capabilities>,
    /// Whether the capabilities are guessed, and not the registry's.
    pub is_guess: bool,
    pub labels: Labels,
    pub secret_names: Vec<String>,
    /// The folder that a new local addon starts in, in stored form.
    pub cwd: Option<String>,
    /// The file of variables that is read at each start, in stored form.
    pub env_file: Option<String>,
    /// The variables and the client's placeholders that are filled in anew at each start.
    pub filled_at_start: Vec<String>,
    /// The user's other variables that it is granted, apart from those that every server gets.
    pub other_variables: Vec<String>,
    pub notes: Vec<String>,
}

pub struct Staying {
    pub entry: ListedServer,
    pub reason: String,
    /// Whether the client starts this server itself, unconfined.
    pub is_outside_stockade: bool,
}

impl Report {
    pub(super) fn of(ops: &Ops, servers: &Servers) -> Self {
        Self {
            moves: servers.plan.moves.iter().map(|planned| moving(ops, planned)).collect(),
            stays: servers.plan.stays.iter().map(staying).collect(),
            locks: servers.locks.clone(),
            advice: ProjectAdvice::for_each(ops, &servers.plan.stays),
            had_failure: servers.had_failure,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.moves.is_empty() && self.stays.is_empty()
    }
}

fn moving(ops: &Ops, planned: &Move) -> Moving {
    let granted = planned.capabilities.as_ref().map(Capabilities::permissions).unwrap_or_default();
    let supplied = planned.supplied_variables();
    let mut other_variables = granted.variables.names().to_vec();
    other_variables.retain(|name| !is_usual_variable(name) && !supplied.contains(name));
    Moving {
        addon: planned.addon.to_string(),
        alias: planned.alias.as_ref().map(ToString::to_string),
        entries: planned.entries.iter().map(listed).collect(),
        summary: planned.summary(ops.user()),
        is_installed: planned.is_installed,
        capabilities: planned.capabilities.clone(),
        is_guess: planned.is_guess,
        labels: planned.labels.clone(),
        secret_names: planned.secret_names().into_iter().map(str::to_owned).collect(),
        cwd: planned.cwd().map(str::to_owned),
        env_file: planned.env_file().map(str::to_owned),
        filled_at_start: planned.filled_at_start(),
        other_variables,
        notes: planned.notes.clone(),
    }
}

fn staying(stay: &Stay) -> Staying {
    Staying {
        entry: listed(&stay.entry),
        reason: format!("it {}", stay.reason),
        is_outside_stockade: is_outside_stockade(&stay.entry),
    }
}

fn listed(entry: &ClientEntry) -> ListedServer {
    ListedServer {
        name: entry.name.clone(),
        client: entry.file.client,
        file: entry.file.path.clone(),
        project: entry.project.clone(),
    }
}
