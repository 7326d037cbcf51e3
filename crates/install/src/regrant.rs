//! `addon allow` and `disallow`: other grants for an addon that stays as it is installed.

use serde_json::json;
use stockade_launch::{Launch, Preview, UserContext};
use stockade_permissions::Grants;
use stockade_policy::rules::{Moment, Rules};
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;

use crate::Error;

pub struct Regrant {
    pub old: ServerEntry,
    pub new: ServerEntry,
    added: Grants,
    removed: Grants,
}

impl Regrant {
    /// Also returns what the launch would now be, since the rules have to allow that.
    pub fn allowing(
        user: &UserContext,
        rules: &Rules,
        old: ServerEntry,
        grants: Grants,
    ) -> Result<(Self, Preview), Error> {
        let mut new = old.clone();
        new.allow(&grants)?;
        let launch = Launch::addon(user, rules, &new);
        launch.check_network()?;
        let mut preview = launch.preview()?;
        let known =
            Launch::addon(user, rules, &old).preview().map(|old| old.findings).unwrap_or_default();
        preview.findings.retain(|finding| !known.contains(finding));
        rules.check_findings(&preview.findings, Moment::Install)?;
        Ok((Self { old, new, added: grants, removed: Grants::default() }, preview))
    }

    /// A secret that is bound to a host goes with that host.
    pub fn disallowing(old: ServerEntry, mut grants: Grants) -> Self {
        let mut new = old.clone();
        new.disallow(&grants);
        let permissions = new.declared_permissions();
        let is_cut_off =
            |bound| permissions.as_ref().is_some_and(|left| !left.network.covers(bound));
        let stranded =
            new.secrets.iter().filter(|secret| secret.host.as_ref().is_some_and(is_cut_off));
        grants.secrets.extend(stranded.cloned());
        new.disallow(&grants);
        Self { old, new, added: Grants::default(), removed: grants }
    }

    /// As in an install, what is written before the config suits both the old entry and the new.
    pub fn commit(&self, user: &UserContext) -> Result<(), Error> {
        let (Self { old, new, .. }, store) = (self, user.store.lock()?);
        let (name, mut config, mut installed) =
            (&new.name, store.edit_config()?, store.installed()?);
        if config.check()?.entry(name).and_then(|entry| entry.server.as_ref().ok()) != Some(old) {
            return Err(Error::ChangedMeanwhile(name.to_string()));
        }
        config.put_server(new);

        let mut receipts = store.receipts(name)?;
        let Some(mut receipt) = store.nearest_receipt(old)? else { return Ok(config.save()?) };
        self.note_in(&mut receipt.additions);
        // An entry that was edited by hand is not approved by this.
        if receipt.is_for(old) {
            receipt.record.granted_capabilities = new.capabilities.as_ref().map(|all| json!(all));
            receipt.record.wiring = Some(new.approved_content());
            receipt.record.content_hash = Some(new.content_hash());
            installed.addons.insert(name.to_string(), receipt.record.clone());
        }
        let way_back = receipt.replaced_entry();
        receipts.retain(|other| {
            other.is_for(old) || way_back.as_ref().is_some_and(|to| other.is_for(to))
        });
        receipts.insert(0, receipt);
        store.save_receipts(name, receipts)?;
        config.save()?;
        Ok(store.save_installed(&installed).inspect_err(|_| drop(config.restore()))?)
    }

    /// So that an update keeps the change.
    fn note_in(&self, Additions { grants, withdrawn, .. }: &mut Additions) {
        grants.remove(&self.removed);
        grants.add(&self.added);
        withdrawn.remove(&self.added);
        withdrawn.add(&self.removed);
    }
}
