//! Gives an installed addon more grants, or takes some away.

use std::path::PathBuf;

use serde::Serialize;
use stockade_install::GrantChange;
use stockade_launch::Preview;
use stockade_manifest::risk::{Finding, Severity};
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Capabilities, Grants, denial, protect};
use stockade_policy::flow::Labels;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::audit::ChangeEvent;
use stockade_types::{AddonName, template};

use super::denials::is_covered;
use super::entry::installed_entry;
use super::masking::mask_entry;
use super::typed_grants::TypedGrants;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub struct ChangeGrants {
    change: GrantChange,
    findings: Vec<Finding>,
    notes: Vec<String>,
    labels: Labels,
    consent: Consent,
}

#[derive(Serialize)]
pub struct GrantsChanged {
    pub addon: AddonName,
    pub capabilities: Option<Capabilities>,
    pub secrets: Vec<SecretGrant>,
    pub labels: Labels,
    /// False if the addon had those grants already.
    #[serde(skip)]
    pub differs: bool,
}

impl ChangeGrants {
    pub fn allow(ops: &Ops, name: &str, typed: &TypedGrants) -> Result<Self, Error> {
        let rules = ops.rules()?;
        let server = installed_entry(ops, &rules.config, name)?;
        Self::allow_entry(ops, &rules, server, typed)
    }

    pub(super) fn allow_entry(
        ops: &Ops,
        rules: &Rules,
        server: ServerEntry,
        typed: &TypedGrants,
    ) -> Result<Self, Error> {
        let name = server.name.clone();
        let grants = typed.resolve_beside(ops, rules, &server.grants().write)?;
        if grants.is_empty() {
            return Err(Error::NoGrantNamed);
        }
        typed.warn_of_ineffective_hosts(ops, &server);
        let mut plan = Self::widen(ops, rules, server, grants, Consent::Widening)?;
        if !plan.gained().widens() {
            // A first table takes away all that it does not name, which may well stop the addon.
            plan.consent = if plan.adds_first_capabilities() {
                Consent::Confirm(format!("Confine {name} to that?"))
            } else {
                Consent::NotNeeded
            };
        }
        Ok(plan)
    }

    /// Plans the grants that a denial proposes, unless the addon has them by now. An addon can
    /// provoke any denial that it likes, so only a person may agree.
    pub fn allow_denied(ops: &Ops, name: &str, proposed: &Grants) -> Result<Option<Self>, Error> {
        Self::propose(ops, installed_entry(ops, &ops.config()?, name)?, proposed)
    }

    /// As [`Self::allow_denied`], for an entry that need not be installed.
    pub(super) fn propose(
        ops: &Ops,
        server: ServerEntry,
        proposed: &Grants,
    ) -> Result<Option<Self>, Error> {
        if is_covered(ops, &server, proposed) {
            return Ok(None);
        }
        // The addon has had time to put a link where a path was, so each is checked as if typed.
        let as_typed = |stored: &[String]| -> Vec<PathBuf> {
            stored.iter().map(|path| template::display(path).into()).collect()
        };
        let paths = TypedGrants {
            read: as_typed(&proposed.read),
            write: as_typed(&proposed.write),
            sockets: as_typed(&proposed.sockets),
            ..TypedGrants::default()
        };
        let rules = ops.rules()?;
        let Grants { read, write, sockets, .. } = paths.resolve_beside(ops, &rules, &[])?;
        let grants = Grants { read, write, sockets, ..proposed.clone() };
        let plan = Self::widen(ops, &rules, server, grants, Consent::InPerson)?;
        match plan.findings.iter().find(|finding| finding.severity == Severity::Danger) {
            Some(danger) => Err(Error::DangerousProposal(danger.message.clone())),
            None => Ok(Some(plan)),
        }
    }

    pub(super) fn change(&self) -> &GrantChange {
        &self.change
    }

    pub fn name(&self) -> &str {
        &self.change.next.name
    }

    pub fn disallow(ops: &Ops, name: &str, typed: &TypedGrants) -> Result<Self, Error> {
        let server = installed_entry(ops, &ops.config()?, name)?;
        let granted = server.grants();
        let named = typed.matching(ops, &granted)?;
        if named.is_empty() {
            return Err(Error::NoGrantNamed);
        }
        let missing = difference(&named, &granted);
        if !missing.is_empty() {
            return Err(Error::NotGranted {
                addon: server.name,
                missing: denial::command(None, &missing),
                granted: (!granted.is_empty()).then(|| denial::command(None, &granted)),
            });
        }
        let change = GrantChange::disallowing(server, named);
        let consent = Consent::NotNeeded;
        let labels = ops.user().addon_labels(&ops.readable_rules(), &change.next);
        let mut plan = Self { change, findings: Vec::new(), notes: Vec::new(), labels, consent };
        if !plan.lifted_protections(ops).is_empty() {
            let preview = plan.change.review(ops.user(), &ops.rules()?)?;
            plan.findings = preview.findings;
            plan.notes = preview.enforcement.notes;
            plan.consent = Consent::Widening(format!("Let {name} write there?"));
        }
        Ok(plan)
    }

    /// The protections that end, in stored form. A relative one also ends in a folder whose own
    /// grant is taken away while a wider grant still covers it.
    pub fn lifted_protections(&self, ops: &Ops) -> Vec<String> {
        let mut lifted = self.lost().protect;
        let mut relative = self.change.next.grants().protect;
        relative.retain(|entry| protect::is_relative(entry));
        for folder in self.lost_without_effect(ops).into_iter().flat_map(|lost| lost.write) {
            lifted.extend(relative.iter().map(|entry| format!("{folder}/{entry}")));
        }
        lifted
    }

    fn widen(
        ops: &Ops,
        rules: &Rules,
        server: ServerEntry,
        grants: Grants,
        consent_to: fn(String) -> Consent,
    ) -> Result<Self, Error> {
        if grants.has_more_than_secrets() && server.transport.is_remote() {
            return Err(Error::RemoteHasNoSandbox(server.name));
        }
        let consent = consent_to(format!("Grant that to {}?", server.name));
        let (change, preview) = GrantChange::allowing(ops.user(), rules, server, grants)?;
        let Preview { findings, labels, enforcement, .. } = preview;
        Ok(Self { change, findings, notes: enforcement.notes, labels, consent })
    }

    pub fn differs(&self) -> bool {
        self.change.next != self.change.previous
    }

    /// The entry as it will be, with the values that look like secrets masked.
    pub fn entry(&self) -> ServerEntry {
        mask_entry(&self.change.next)
    }

    pub fn gained(&self) -> Grants {
        difference(&self.change.next.grants(), &self.change.previous.grants())
    }

    pub fn lost(&self) -> Grants {
        difference(&self.change.previous.grants(), &self.change.next.grants())
    }

    /// The findings that the new grants add.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The labels that the addon will have.
    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// What about the new grants may not work as the user expects.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Whether the entry gets its first `[capabilities]`, which leaves it the new grants alone.
    pub fn adds_first_capabilities(&self) -> bool {
        self.change.previous.capabilities.is_none() && self.change.next.capabilities.is_some()
    }

    /// Each lost path or host that a remaining grant still covers.
    pub fn lost_without_effect(&self, ops: &Ops) -> Vec<Grants> {
        let lost = self.lost();
        let mut each = Vec::new();
        for path in lost.read {
            each.push(Grants { read: vec![path], ..Grants::default() });
        }
        for path in lost.write {
            each.push(Grants { write: vec![path], ..Grants::default() });
        }
        for host in lost.hosts {
            each.push(Grants { hosts: vec![host], ..Grants::default() });
        }
        each.retain(|grant| is_covered(ops, &self.change.next, grant));
        each
    }
}

impl Plan for ChangeGrants {
    type Outcome = GrantsChanged;

    fn consent(&self) -> Consent {
        self.consent.clone()
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<GrantsChanged>, Error> {
        let differs = self.differs();
        let ServerEntry { name, capabilities, secrets, .. } = self.change.next.clone();
        let labels = self.labels;
        let outcome = GrantsChanged { addon: name, capabilities, secrets, labels, differs };
        if !differs {
            if self.change.adopts_protection(ops.user())? {
                self.change.commit(ops.user())?;
            }
            return Ok(Done::unlogged(outcome));
        }
        if self.consent != Consent::NotNeeded {
            // A policy may have come while the question was open.
            self.change.check(ops.user(), &ops.rules()?)?;
        }
        self.change.commit(ops.user())?;
        Ok(Done::logged(outcome, [ChangeEvent::grants_of(&self.change.next)]))
    }
}

fn difference(grants: &Grants, without: &Grants) -> Grants {
    let mut rest = grants.clone();
    rest.remove(without);
    rest
}
