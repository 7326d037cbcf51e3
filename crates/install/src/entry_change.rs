//! `addon set`: changes an entry's variables, arguments and folder without installing it again.

use serde_json::json;
use stockade_launch::{Launch, Preview, UserContext};
use stockade_manifest::risk;
use stockade_policy::code_loading::{could_load_code, loads_code};
use stockade_policy::rules::{Moment, Rules};
use stockade_policy::server::ServerEntry;
use stockade_store::{Receipt, WriteLock};

use crate::change_check::check_change;
use crate::diff::{self, Change};
use crate::switch::{replace_entry, save_config_and_installed};
use crate::update::source_of;
use crate::{EntryEdit, Error, Source};

/// A change of an entry that the rules allow, and that is not written yet.
pub struct EntryChange {
    pub previous: ServerEntry,
    pub next: ServerEntry,
    edit: EntryEdit,
}

impl EntryChange {
    /// The preview has only the findings and the notes that the change introduces.
    pub fn plan(
        user: &UserContext,
        rules: &Rules,
        previous: ServerEntry,
        edit: EntryEdit,
    ) -> Result<(Self, Preview), Error> {
        let receipt = user.store.nearest_receipt(&previous)?.unwrap_or_default();
        let (next, next_receipt) = edited(&edit, &previous, &receipt)?;
        check_change(
            user,
            rules,
            (&previous, &receipt.provenance),
            (&next, &next_receipt.provenance),
        )?;
        rules.check_addon_not_revoked(&next)?;

        let mut preview = review(user, rules, &next)?;
        if let Ok(before) = review(user, rules, &previous) {
            preview.findings.retain(|finding| !before.findings.contains(finding));
            preview.enforcement.notes.retain(|note| !before.enforcement.notes.contains(note));
        }
        rules.check_findings(&preview.findings, Moment::Install)?;
        if let Some(finding) = preview.findings.iter().find(|finding| finding.code.is_malware()) {
            return Err(Error::MalwareInEdit(finding.clone()));
        }
        Ok((Self { previous, next, edit }, preview))
    }

    /// Applies the rules again, which may have changed while the user was asked.
    pub fn check_again(&self, user: &UserContext, rules: &Rules) -> Result<(), Error> {
        Self::plan(user, rules, self.previous.clone(), self.edit.clone()).map(drop)
    }

    /// What differs, with the secrets masked.
    pub fn changes(&self) -> Vec<Change> {
        diff::of_approved_content(&self.previous.approved_content(), &self.next.approved_content())
    }

    /// Writes the change. As in an install, the receipts are written first and describe both the
    /// previous entry and the next entry.
    pub fn commit(&self, user: &UserContext) -> Result<(), Error> {
        let Self { previous, next, edit } = self;
        let name = &next.name;
        let store = user.store.lock()?;
        let config = replace_entry(&store, previous, next)?;
        let mut installed = store.installed()?;
        let Some(outgoing) = store.nearest_receipt(previous)? else {
            carry_over_approvals(&store, previous, next)?;
            return Ok(config.save()?);
        };

        let (_, mut receipt) = edited(edit, previous, &outgoing)?;
        if receipt.is_for(next) {
            installed.addons.insert(name.to_string(), receipt.record.clone());
        }
        let mut older = vec![outgoing.clone()];
        // A rollback goes back to the earlier version, and not to the earlier settings.
        if let Some(earlier) = outgoing.replaced_entry() {
            let receipts = store.receipts(name)?;
            let exact = receipts.iter().find(|receipt| receipt.is_for(&earlier));
            let its_receipt = exact.or(receipts.last()).unwrap_or(&outgoing);
            let (next_earlier, next_receipt) = edited(edit, &earlier, its_receipt)?;
            carry_over_approvals(&store, &earlier, &next_earlier)?;
            receipt.replaced = Some(json!(next_earlier));
            older.push(next_receipt);
        }
        carry_over_approvals(&store, previous, next)?;

        let receipts = [std::slice::from_ref(&receipt), &older].concat();
        store.save_receipts(name, receipts.clone())?;
        save_config_and_installed(&store, &config, &installed)?;
        // The outgoing receipt may hold a secret that has just been taken out of the entry.
        let mut lasting = receipts;
        lasting.remove(1);
        Ok(store.save_receipts(name, lasting)?)
    }
}

/// Returns the entry and its receipt after the edit.
fn edited(
    edit: &EntryEdit,
    server: &ServerEntry,
    receipt: &Receipt,
) -> Result<(ServerEntry, Receipt), Error> {
    let mut next = server.clone();
    let mut next_receipt = receipt.clone();
    edit.apply(&mut next, &mut next_receipt.additions, &manifest_args(server, receipt)?)?;

    // As at an install, a variable that loads code costs the addon the name that a policy allows.
    for name in edit.env.iter().map(|(name, _)| name).chain(&edit.secrets) {
        if loads_code(name) {
            next_receipt.provenance.disown();
        } else if could_load_code(name) {
            next_receipt.provenance.disown_repository_and_bundle();
        }
    }
    // Changing one setting must not approve an entry that was edited by hand.
    if receipt.is_for(server) {
        next_receipt.approve(&next);
    }
    Ok((next, next_receipt))
}

/// The arguments that the addon's manifest gave it, which come before the user's.
fn manifest_args(server: &ServerEntry, receipt: &Receipt) -> Result<Vec<String>, Error> {
    if matches!(source_of(server)?, None | Some(Source::Package(_) | Source::Git(_))) {
        return Ok(Vec::new());
    }
    let approved = receipt.record.approved_content.as_ref();
    let approved = approved.and_then(|content| content["args"].as_array()).into_iter().flatten();
    let mut args: Vec<_> = approved.filter_map(|word| word.as_str().map(str::to_owned)).collect();
    args.truncate(args.len().saturating_sub(receipt.additions.args.len()));
    Ok(args)
}

fn review(user: &UserContext, rules: &Rules, server: &ServerEntry) -> Result<Preview, Error> {
    let mut preview = Launch::addon(user, rules, server).preview()?;
    preview.findings.extend(risk::assess(&server.transport));
    preview.findings.extend(risk::scan_for_malware(Some(&server.transport), None));
    risk::sort(&mut preview.findings);
    Ok(preview)
}

/// Holds the edited entry to the definitions that were approved, so that the edit approves none.
fn carry_over_approvals(
    store: &WriteLock<'_>,
    from: &ServerEntry,
    to: &ServerEntry,
) -> Result<(), Error> {
    if let Some(approved) = store.approved_offer(from)? {
        store.save_seen_offer(to, store.seen_offer(from)?.as_ref())?;
        store.save_approved_offer(to, &approved)?;
    }
    Ok(())
}
