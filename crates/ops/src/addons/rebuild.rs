//! Installs an addon's locked packages again, after its Node or Python was upgraded.

use stockade_install::diff::{self, Change};
use stockade_install::{Prober, Rebuilt};
use stockade_launch::runtimes::check_runtime;
use stockade_policy::server::ServerEntry;
use stockade_store::audit::{ChangeEvent, EntryVersion};

use super::entry::installed_entry;
use crate::context::Ops;
use crate::error::Error;
use crate::installer::{InstallOptions, Installer};
use crate::plan::{Committing, Consent, Done, Plan};

pub struct Rebuild {
    installer: Installer,
    previous: ServerEntry,
    rebuilt: Rebuilt,
    changes: Vec<Change>,
}

impl Rebuild {
    /// Whether the addon's runtime is gone or has changed, and a rebuild would help.
    pub fn is_due(ops: &Ops, name: &str) -> Result<bool, Error> {
        let server = installed_entry(ops, &ops.config()?, name)?;
        let is_as_installed = matches!(check_runtime(ops.user(), &server), Ok(None));
        Ok(!is_as_installed && Rebuilt::is_possible(ops.user(), &server))
    }

    /// To show what changes, this downloads and builds.
    pub fn plan(ops: &Ops, name: &str, options: InstallOptions) -> Result<Self, Error> {
        let installer = Installer::open(ops, options)?;
        let previous = installed_entry(ops, &installer.rules.config, name)?;
        let rebuilt = Rebuilt::of(installer.context(), &previous)?;
        let changes = diff::of_installs(ops.user(), &previous, &rebuilt.server)?;
        ops.end_step();
        Ok(Self { installer, previous, rebuilt, changes })
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }
}

impl Plan for Rebuild {
    type Outcome = ();

    /// The same packages with the same grants widen nothing.
    fn consent(&self) -> Consent {
        if self.changes.iter().any(|change| change.part == diff::part::DEPENDENCIES) {
            Consent::Widening(format!("Rebuild {} with these packages?", self.previous.name))
        } else {
            Consent::NotNeeded
        }
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        let Self { installer, previous, rebuilt, .. } = self;
        ops.reporter().step(&format!("Starting {} to list its tools", previous.name));
        let started = installer.offer_of(&rebuilt.server, &rebuilt.receipt.provenance);
        ops.end_step();
        ops.check_interrupted()?;
        // The earlier install may not run at all, so the new one is kept even if it fails here.
        if let Err(reason) = started {
            ops.warn(&format!("`{}` {reason}", previous.name));
        }
        let server = rebuilt.commit(ops.user(), &previous)?;
        Ok(Done::logged((), [ChangeEvent::AddonUpdated(EntryVersion::of(&server))]))
    }
}
