//! The keys that may sign a policy, a feed or a registry.

use std::time::SystemTime;

use stockade_policy::org::{Trust, TrustedKey};
use stockade_policy::signing::normal_public_key;
use stockade_store::audit::ChangeEvent;

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

/// The user's keys and the system's.
pub fn trusted_keys(ops: &Ops) -> Result<Trust, Error> {
    Ok(ops.store().org_policy_trust()?)
}

pub struct TrustKey {
    org: String,
    public_key: String,
    effect: Effect,
}

enum Effect {
    AlreadyTrusted,
    /// Nothing relies on signatures yet, so the key opens nothing.
    OpensNothing,
    /// The key's holder could replace a policy, a feed or a registry that is in force.
    Widens,
}

impl TrustKey {
    pub fn plan(ops: &Ops, key: &str, org: &str) -> Result<Self, Error> {
        let public_key = normal_public_key(key)?;
        let store = ops.store();
        let effect = if store.own_trust()?.has(&public_key) {
            Effect::AlreadyTrusted
        } else if ops.readable_rules().addons().require_signature
            || store.org_policy_file().exists()
            || store.feed_file().exists()
            || ops.user().variable("LEANCTX_ORG_POLICY").is_some()
        {
            Effect::Widens
        } else {
            Effect::OpensNothing
        };
        Ok(Self { org: org.to_owned(), public_key, effect })
    }
}

impl Plan for TrustKey {
    /// The key, in its normal form.
    type Outcome = String;

    fn consent(&self) -> Consent {
        match self.effect {
            Effect::AlreadyTrusted | Effect::OpensNothing => Consent::NotNeeded,
            Effect::Widens => Consent::Repair(format!(
                "Let the holder of {} replace your policy, feed and registry?",
                self.public_key
            )),
        }
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<String>, Error> {
        let Self { org, public_key, effect } = self;
        if let Effect::AlreadyTrusted = effect {
            return Ok(Done::unlogged(public_key));
        }
        let store = ops.store().lock()?;
        let mut trust = store.own_trust()?;
        let added_at = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        trust.keys.push(TrustedKey { org: org.clone(), public_key: public_key.clone(), added_at });
        store.save_trust(&trust)?;
        Ok(Done::logged(public_key.clone(), [ChangeEvent::OrgKeyTrusted { org, public_key }]))
    }
}

/// Stops trusting a key. That only narrows, so it needs no consent.
pub struct UntrustKey {
    public_key: String,
}

impl UntrustKey {
    pub fn plan(key: &str) -> Result<Self, Error> {
        Ok(Self { public_key: normal_public_key(key)? })
    }
}

impl Plan for UntrustKey {
    /// The key, in its normal form.
    type Outcome = String;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<String>, Error> {
        let Self { public_key } = self;
        let store = ops.store().lock()?;
        let mut trust = store.own_trust()?;
        let keys_before = trust.keys.len();
        trust.keys.retain(|key| key.public_key != public_key);
        if trust.keys.len() == keys_before {
            return Err(Error::KeyNotTrusted);
        }
        store.save_trust(&trust)?;
        Ok(Done::logged(public_key.clone(), [ChangeEvent::OrgKeyUntrusted { public_key }]))
    }
}
