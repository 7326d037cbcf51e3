//! Goes back to the version that the last update replaced.

use stockade_install::RollbackTarget;
use stockade_install::diff::{self, Change};
use stockade_policy::server::ServerEntry;
use stockade_store::audit::{ChangeEvent, EntryVersion};

use super::entry::installed_entry;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub struct RollBack {
    current: ServerEntry,
    previous: RollbackTarget,
    changes: Vec<Change>,
}

impl RollBack {
    pub fn plan(ops: &Ops, name: &str) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let current = installed_entry(ops, &rules.config, name)?;
        let previous = RollbackTarget::of(ops.user(), &rules, &current)?;
        let mut changes = diff::of_installs(ops.user(), &current, &previous.server)?;
        let current_offer = ops.store().approved_offer(&current)?.unwrap_or_default();
        let previous_offer = ops.store().approved_offer(&previous.server)?.unwrap_or_default();
        changes.extend(diff::of_offers(&current_offer, &previous_offer));
        Ok(Self { current, previous, changes })
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }
}

impl Plan for RollBack {
    /// The version that is now installed. It is empty for an addon without versions.
    type Outcome = String;

    fn consent(&self) -> Consent {
        Consent::Widening(format!("Roll {} back?", self.current.name))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<String>, Error> {
        let restored = self.previous.restore(ops.user(), &self.current)?;
        let events = [
            ChangeEvent::AddonRolledBack(EntryVersion::of(&restored)),
            ChangeEvent::grants_of(&restored),
        ];
        Ok(Done::logged(restored.version, events))
    }
}
