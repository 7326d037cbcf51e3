//! Enables, disables and removes plugins.

use stockade_install::plugins;
use stockade_store::FoundPlugin;
use stockade_store::audit::ChangeEvent;
use stockade_types::ExtensionKind;

use super::install::InstallReview;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

/// Switches a plugin on or off. Only an approved manifest runs, so neither needs consent.
pub struct SetEnabled {
    name: String,
    enabled: bool,
    has_approval: bool,
}

/// What it takes to enable a plugin.
pub enum Enabling {
    Switch(SetEnabled),
    /// The manifest is new or has changed.
    Review(Box<InstallReview>),
}

impl SetEnabled {
    pub fn enable(ops: &Ops, name: &str) -> Result<Enabling, Error> {
        let found = plugins::find(ops.user(), name)?;
        if found.approved().is_err() {
            return Ok(Enabling::Review(Box::new(InstallReview::of(ops, &found.entry)?)));
        }
        Ok(Enabling::Switch(Self { name: found.name, enabled: true, has_approval: true }))
    }

    pub fn disable(ops: &Ops, name: &str) -> Result<Self, Error> {
        let found = plugins::find(ops.user(), name)?;
        Ok(Self { name: found.name, enabled: false, has_approval: found.approval.is_some() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// A plugin that was never approved does not run, so there is nothing to switch.
    pub fn has_approval(&self) -> bool {
        self.has_approval
    }
}

impl Plan for SetEnabled {
    /// The plugin's name.
    type Outcome = String;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<String>, Error> {
        if !self.has_approval {
            return Ok(Done::unlogged(self.name));
        }
        plugins::set_enabled(ops.user(), &self.name, self.enabled)?;
        let addon = self.name.clone();
        let event = if self.enabled {
            ChangeEvent::PluginEnabled { addon, kind: ExtensionKind::Plugin }
        } else {
            ChangeEvent::PluginDisabled { addon, kind: ExtensionKind::Plugin }
        };
        Ok(Done::logged(self.name, [event]))
    }
}

pub struct Remove {
    found: FoundPlugin,
    question: String,
}

impl Remove {
    pub fn plan(ops: &Ops, name: &str) -> Result<Self, Error> {
        let found = plugins::find(ops.user(), name)?;
        let the_link = if found.entry.is_symlink() { "the link " } else { "" };
        let path = ops.abbreviate(&found.entry);
        let question = format!("Remove {}, and delete {the_link}{path}?", found.name);
        Ok(Self { found, question })
    }
}

impl Plan for Remove {
    /// The plugin's name.
    type Outcome = String;

    fn consent(&self) -> Consent {
        Consent::Confirm(self.question.clone())
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<String>, Error> {
        plugins::remove(ops.user(), &self.found)?;
        let name = self.found.name;
        let event = ChangeEvent::PluginRemoved { addon: name.clone(), kind: ExtensionKind::Plugin };
        Ok(Done::logged(name, [event]))
    }
}
