//! Adds a client's rule against running `stockade`.

use std::collections::BTreeSet;
use std::path::Path;

use stockade_clients::{Client, ClientEntry, ConfigFile, DenyRule, Edit};
use stockade_store::audit::ChangeEvent;

use super::config::for_log;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub struct AddDenyRule {
    rule: DenyRule,
    /// The rule's file, as a user would write it.
    place: String,
}

impl AddDenyRule {
    /// Returns `None` for a client whose agent cannot run commands.
    pub fn plan(ops: &Ops, client: Client) -> Option<Self> {
        let rule = DenyRule::of(ops.user(), client)?;
        Some(Self { place: ops.abbreviate(&rule.path), rule })
    }

    pub fn path(&self) -> &Path {
        &self.rule.path
    }

    pub fn text(&self) -> String {
        self.rule.text()
    }

    /// What the rule does not do in this client, as a sentence.
    pub fn limit(&self) -> Option<&'static str> {
        self.rule.limit
    }

    pub fn is_in_place(&self) -> Result<bool, Error> {
        Ok(self.rule.is_in_place()?)
    }
}

impl Plan for AddDenyRule {
    type Outcome = ();

    fn consent(&self) -> Consent {
        Consent::Confirm(format!("Add the rule to {}?", self.place))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        if self.rule.add(ops.user())? == Edit::Unchanged {
            return Ok(Done::unlogged(()));
        }
        let file = ConfigFile { client: self.rule.client, path: self.rule.path, project: None };
        Ok(Done::logged((), [ChangeEvent::ClientRuleAdded(for_log(&file))]))
    }
}

/// The clients that have an entry that runs Stockade. `target` is a client's name or a file.
pub fn connected_clients(ops: &Ops, target: Option<&str>) -> BTreeSet<Client> {
    let files = match target.map(|typed| (typed, Client::named(typed))) {
        Some((typed, None)) => ConfigFile::at(ops.user(), typed).into_iter().collect(),
        Some((_, client)) => ConfigFile::all(ops.user(), client),
        None => ConfigFile::all(ops.user(), None),
    };
    let is_connected = |file: &ConfigFile| {
        file.entries().unwrap_or_default().iter().any(ClientEntry::runs_stockade)
    };
    files.into_iter().filter(is_connected).map(|file| file.client).collect()
}
