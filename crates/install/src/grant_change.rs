//! `addon allow` and `addon disallow`: changes an addon's grants without installing it again.

use stockade_launch::{Launch, Preview, UserContext};
use stockade_permissions::Grants;
use stockade_policy::rules::{Moment, Rules};
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;

use crate::Error;
use crate::change_check::check_change;
use crate::switch::{replace_entry, save_config_and_installed};

/// A change of grants that is not written yet.
pub struct GrantChange {
    pub previous: ServerEntry,
    pub next: ServerEntry,
    added: Grants,
    removed: Grants,
}

impl GrantChange {
    /// Adds grants, if the rules allow the result. The preview is that of [`Self::review`].
    pub fn allowing(
        user: &UserContext,
        rules: &Rules,
        previous: ServerEntry,
        grants: Grants,
    ) -> Result<(Self, Preview), Error> {
        let mut next = previous.clone();
        next.allow(&grants)?;
        let change = Self { previous, next, added: grants, removed: Grants::default() };
        let preview = change.check(user, rules)?;
        Ok((change, preview))
    }

    /// Applies the rules, and returns the preview of [`Self::review`].
    pub fn check(&self, user: &UserContext, rules: &Rules) -> Result<Preview, Error> {
        if !self.added.is_empty() {
            let from = user.store.nearest_receipt(&self.previous)?.unwrap_or_default().provenance;
            check_change(user, rules, (&self.previous, &from), (&self.next, &from))?;
        }
        self.review(user, rules)
    }

    /// Previews the new launch, with only the findings and the notes that the change introduces.
    /// Fails if the rules refuse such a finding.
    pub fn review(&self, user: &UserContext, rules: &Rules) -> Result<Preview, Error> {
        let mut preview = Launch::addon(user, rules, &self.next).preview()?;
        if let Ok(previous) = Launch::addon(user, rules, &self.previous).preview() {
            preview.findings.retain(|finding| !previous.findings.contains(finding));
            preview.enforcement.notes.retain(|note| !previous.enforcement.notes.contains(note));
        }
        rules.check_findings(&preview.findings, Moment::Install)?;
        Ok(preview)
    }

    /// Takes grants away, along with each secret that is bound to a host that is lost.
    pub fn disallowing(previous: ServerEntry, mut grants: Grants) -> Self {
        let mut next = previous.clone();
        next.disallow(&grants);
        if let Some(remaining) = next.declared_permissions() {
            for secret in &next.secrets {
                if secret.host.as_ref().is_some_and(|host| !remaining.network.covers(host)) {
                    grants.secrets.push(secret.clone());
                }
            }
            next.disallow(&grants);
        }
        Self { previous, next, added: Grants::default(), removed: grants }
    }

    /// Whether the user asks for a protection that so far only the manifest has. The entry stays
    /// as it is, but the protection then has to outlast the manifest's.
    pub fn adopts_protection(&self, user: &UserContext) -> Result<bool, Error> {
        let Some(receipt) = user.store.nearest_receipt(&self.previous)? else { return Ok(false) };
        Ok(self.added.protect.iter().any(|path| !receipt.additions.grants.protect.contains(path)))
    }

    /// Writes the change. As in an install, the receipts are written first and describe both the
    /// previous entry and the next entry.
    pub fn commit(&self, user: &UserContext) -> Result<(), Error> {
        let Self { previous, next, .. } = self;
        let name = &next.name;
        let store = user.store.lock()?;
        let config = replace_entry(&store, previous, next)?;
        let mut installed = store.installed()?;

        let mut receipts = store.receipts(name)?;
        let Some(mut receipt) = store.nearest_receipt(previous)? else { return Ok(config.save()?) };
        self.record_in(&mut receipt.additions);
        // Changing a grant must not approve an entry that was edited by hand.
        if receipt.is_for(previous) {
            receipt.approve(next);
            installed.addons.insert(name.to_string(), receipt.record.clone());
        }
        let rollback_entry = receipt.replaced_entry();
        receipts.retain(|other| {
            other.is_for(previous)
                || rollback_entry.as_ref().is_some_and(|entry| other.is_for(entry))
        });
        receipts.insert(0, receipt);
        store.save_receipts(name, receipts)?;
        save_config_and_installed(&store, &config, &installed)
    }

    /// Records the change among the user's additions, so that an update keeps the change.
    pub(crate) fn record_in(&self, additions: &mut Additions) {
        additions.grants.remove(&self.removed);
        additions.grants.add(&self.added);
        additions.withdrawn.remove(&self.added);
        additions.withdrawn.add(&self.removed);
    }
}
