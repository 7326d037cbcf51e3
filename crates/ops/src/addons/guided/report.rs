//! What one trial start came to, and which grants may be proposed after it.

use stockade_diagnostics::with_causes;
use stockade_install::{ProbeError, Staged};
use stockade_permissions::Grants;
use stockade_permissions::denial::{Denial, Explanation};
use stockade_policy::server::ServerEntry;
use stockade_types::AddonName;

use crate::addons::grants::ChangeGrants;
use crate::addons::network_need::NetworkNeed;
use crate::installer::Installer;
use crate::seen::Seen;

const MAX_DENIALS_SHOWN: usize = 5;

#[derive(Debug)]
pub struct StartReport {
    pub name: AddonName,
    /// Why the addon did not start, worded to follow its name.
    pub failure: Option<String>,
    pub denied: Vec<Proposal>,
    /// False if nothing ties the denials to the failure.
    pub are_causes: bool,
    /// Why an addon that did start will probably fail at its first call.
    pub network_need: Option<NetworkNeed>,
}

/// A denial, whose grants are left in only if they may be proposed.
#[derive(Debug)]
pub struct Proposal {
    pub denial: Denial,
    /// Why the rules refuse the grant that would have been proposed.
    pub refusal: Option<String>,
}

impl StartReport {
    pub(super) fn of(
        installer: &Installer,
        staged: &Staged,
        failure: Option<&ProbeError>,
        seen: &Seen,
    ) -> Self {
        let mut denials = match &seen.explanation {
            Some(Explanation::Causes(causes)) if failure.is_some() => causes.clone(),
            _ => all_denials(seen),
        };
        let mut network_need = None;
        if failure.is_none() {
            // An addon that starts can do without what Stockade can only describe.
            denials.retain(|denial| denial.is_warning || !denial.grants.is_empty());
            if denials.iter().all(|denial| denial.grants.hosts.is_empty()) {
                network_need = NetworkNeed::of(installer, &staged.server, staged.offer.as_ref());
            }
        }
        Self {
            name: staged.server.name.clone(),
            failure: failure.map(|reason| seen.failure.clone().unwrap_or(reason.to_string())),
            denied: proposals(installer, &staged.server, denials),
            are_causes: matches!(seen.explanation, Some(Explanation::Causes(_))),
            network_need,
        }
    }

    /// One sentence for each denial.
    pub fn describe_denials(&self) -> Vec<String> {
        let mut lines: Vec<_> = self.denied.iter().map(|one| one.describe(&self.name)).collect();
        if self.failure.is_some() && !self.are_causes && !lines.is_empty() {
            lines.push("That may have nothing to do with this failure.".to_owned());
        }
        lines
    }

    pub(super) fn proposed_grants(&self) -> Vec<Grants> {
        let mut proposed: Vec<_> =
            self.denied.iter().map(|one| one.denial.grants.clone()).collect();
        for host in self.network_need.iter().flat_map(|need| &need.hosts) {
            proposed.push(Grants { hosts: vec![host.clone()], ..Grants::default() });
        }
        proposed.retain(|grants| !grants.is_empty());
        proposed
    }
}

impl Proposal {
    pub fn describe(&self, addon: &str) -> String {
        match &self.refusal {
            Some(refusal) => {
                format!("`{addon}` {}. That is not offered: {refusal}.", self.denial.what)
            }
            None => format!("`{addon}` {}.", self.denial.what),
        }
    }
}

/// Picks the denials to show, the warnings and then the newest first, and puts each grant to the
/// rules.
fn proposals(
    installer: &Installer,
    server: &ServerEntry,
    mut denials: Vec<Denial>,
) -> Vec<Proposal> {
    denials.sort_by_key(|denial| denial.is_warning);
    let mut proposals = Vec::new();
    let mut checked = Vec::new();
    for mut denial in denials.into_iter().rev() {
        if proposals.len() == MAX_DENIALS_SHOWN {
            break;
        }
        if checked.contains(&denial.grants) {
            continue;
        }
        let mut refusal = None;
        if !denial.grants.is_empty() {
            checked.push(denial.grants.clone());
            match ChangeGrants::propose(&installer.ops, server.clone(), &denial.grants) {
                Ok(Some(_)) => {}
                Ok(None) => denial.grants = Grants::default(),
                Err(error) => {
                    refusal = Some(with_causes(&error));
                    denial.grants = Grants::default();
                }
            }
        }
        proposals.push(Proposal { denial, refusal });
    }
    proposals
}

/// The denials that were reported, and then those that were worked out from the failure's words.
pub(super) fn all_denials(seen: &Seen) -> Vec<Denial> {
    let mut denials = seen.denials.clone();
    let explained = seen.explanation.as_ref().map(Explanation::denials).unwrap_or_default();
    let are_causes = matches!(seen.explanation, Some(Explanation::Causes(_)));
    for denial in explained {
        // A host that is neither notable nor a cause is one for telemetry or updates.
        if !denials.contains(denial) && (are_causes || denial.grants.hosts.is_empty()) {
            denials.push(denial.clone());
        }
    }
    denials
}
