//! What can be done with the name of an addon that is not installed, because its trial start failed.

use std::path::PathBuf;

use stockade_permissions::Grants;
use stockade_policy::server::ServerEntry;
use stockade_store::FailedTrial;
use stockade_types::{AddonName, Sha256Hash};

use crate::addons::entry::failed_trial;
use crate::addons::grants::ChangeGrants;
use crate::addons::typed_grants::TypedGrants;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

/// How to try an addon again.
pub struct NextTry {
    /// The command that failed, and the folder that it ran in. `None` if it held a secret.
    pub command: Option<(Vec<String>, PathBuf)>,
}

/// `None` unless `name` is not installed, and its trial start has failed lately.
pub fn next_try(ops: &Ops, name: &str) -> Result<Option<NextTry>, Error> {
    let Some((trial, _)) = failed_trial(ops, &ops.config()?, name) else { return Ok(None) };
    Ok(Some(NextTry { command: trial.command.map(|command| (command.words, command.directory)) }))
}

/// Saves grants for the next time that the same entry is added or imported.
pub struct AllowInNextTry {
    name: AddonName,
    request: Sha256Hash,
    grants: ChangeGrants,
}

impl AllowInNextTry {
    pub fn typed(ops: &Ops, name: &str, typed: &TypedGrants) -> Result<Self, Error> {
        let (trial, server) = existing_trial(ops, name)?;
        let name = server.name.clone();
        let grants = ChangeGrants::allow_entry(ops, &ops.rules()?, server, typed)?;
        Ok(Self { name, request: trial.request, grants })
    }

    /// Plans the grants that a denial proposes, unless the next try has them already.
    pub fn denied(ops: &Ops, name: &str, proposed: &Grants) -> Result<Option<Self>, Error> {
        let (trial, server) = existing_trial(ops, name)?;
        let name = server.name.clone();
        let grants = ChangeGrants::propose(ops, server, proposed)?;
        Ok(grants.map(|grants| Self { name, request: trial.request, grants }))
    }

    pub fn grants(&self) -> &ChangeGrants {
        &self.grants
    }
}

fn existing_trial(ops: &Ops, name: &str) -> Result<(FailedTrial, ServerEntry), Error> {
    let config = ops.config()?;
    failed_trial(ops, &config, name)
        .ok_or_else(|| stockade_install::Error::not_installed(name, &config).into())
}

impl Plan for AllowInNextTry {
    type Outcome = ();

    fn consent(&self) -> Consent {
        self.grants.consent()
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        let store = ops.store().lock()?;
        let trial = store.failed_trial(&self.name).filter(|trial| trial.request == self.request);
        let Some(mut trial) = trial else {
            return Err(stockade_install::Error::ChangedMeanwhile(self.name).into());
        };
        trial.allowed.add(&self.grants.gained());
        store.save_failed_trial(&self.name, &trial)?;
        // Nothing has the grants yet. The install that gives them logs them.
        Ok(Done::unlogged(()))
    }
}
