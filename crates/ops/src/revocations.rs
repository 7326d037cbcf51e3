//! Lists the revocations, and adds and lifts the user's own.

use stockade_launch::Launch;
use stockade_policy::revocation::{DEFAULT_REASON, Revocation};
use stockade_policy::rules::Rules;
use stockade_store::audit::ChangeEvent;
use stockade_types::Target;

use crate::context::Ops;
use crate::error::Error;
use crate::oracles::catalog;
use crate::plan::{Committing, Consent, Done, Plan};

pub struct InForce {
    /// The organisation that issued the revocation, or `None` for the user's own.
    pub org: Option<String>,
    pub revocation: Revocation,
}

pub fn list(ops: &Ops) -> Result<Vec<InForce>, Error> {
    let rules = ops.rules()?;
    let all = rules.all_revocations();
    Ok(all
        .map(|(org, revocation)| InForce { org: org.cloned(), revocation: revocation.clone() })
        .collect())
}

/// Adds a revocation. That only narrows, so it needs no consent and works under broken rules.
pub struct Revoke(Revocation);

impl Revoke {
    pub fn plan(target: Target, reason: Option<String>) -> Self {
        Self(Revocation { target, reason: reason.unwrap_or_else(|| DEFAULT_REASON.to_owned()) })
    }
}

impl Plan for Revoke {
    /// The installed extensions that the revocation stops. A mistyped name stops none.
    type Outcome = Vec<String>;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Vec<String>>, Error> {
        let Self(revocation) = self;
        ops.store().revoke(revocation.clone())?;

        let Target { name, version } = revocation.target.clone();
        let event = ChangeEvent::Revoked { addon: name, version };
        Ok(Done::logged(stopped_by(ops, revocation), [event]))
    }
}

/// Whatever cannot be read is left out, since the revocation is in force either way.
fn stopped_by(ops: &Ops, revocation: Revocation) -> Vec<String> {
    let mut rules = Rules::default();
    rules.revocations.add(revocation);
    let mut stopped = Vec::new();
    for server in ops.config().unwrap_or_default().servers() {
        if Launch::addon(ops.user(), &rules, server).admit().is_err() {
            stopped.push(server.name.to_string());
        }
    }
    for found in ops.store().plugins().unwrap_or_default() {
        if let Ok(plugin) = found.plugin
            && rules.check_plugin_not_revoked(&plugin.manifest).is_err()
        {
            stopped.push(plugin.manifest.name.to_string());
        }
    }
    for (oracle, _) in catalog(ops.user()).list().unwrap_or_default() {
        if rules.check_oracle_not_revoked(&oracle).is_err() {
            stopped.push(oracle.name.to_string());
        }
    }
    stopped
}

pub struct LiftRevocation {
    target: Target,
    also_revoked_by: Option<String>,
}

impl LiftRevocation {
    pub fn plan(ops: &Ops, target: Target) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let also_revoked_by = org_revoking(&rules, &target);
        let lifted = rules.revocations.clone().lift(&target);
        if lifted == 0 {
            return Err(match also_revoked_by {
                Some(org) => Error::RevokedByOrg { org, target },
                None => Error::NotRevoked(target),
            });
        }
        Ok(Self { target, also_revoked_by })
    }
}

impl Plan for LiftRevocation {
    /// The organisation whose revocation of the same target stays in force, if there is one.
    type Outcome = Option<String>;

    fn consent(&self) -> Consent {
        Consent::Widening(format!("Let {} run again?", self.target))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Option<String>>, Error> {
        ops.store().lift_revocations(&self.target)?;
        let Target { name, version } = self.target;
        let event = ChangeEvent::RevocationLifted { addon: name, version };
        Ok(Done::logged(self.also_revoked_by, [event]))
    }
}

fn org_revoking(rules: &Rules, target: &Target) -> Option<String> {
    let feed = rules.feed.as_ref()?;
    let overlaps = |other: &Revocation| target.covers(&other.target) || other.target.covers(target);
    feed.revocations.0.iter().any(overlaps).then(|| feed.org.clone())
}
