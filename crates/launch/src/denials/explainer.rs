//! Chooses, for one failure, the denials that explain it.

use std::path::Path;
use std::time::Instant;

use stockade_egress::Refused;
use stockade_permissions::Grants;
use stockade_permissions::denial::{Denial, Explanation};
use stockade_sandbox::{SocketDenial, Support};
use stockade_store::AddonLog;
use stockade_types::hosts::Host;

use super::evidence::Evidence;
use super::failure::{Failure, FailureKind};
use super::finding::{Finding, Subject};
use super::harmless::{is_incidental_host, is_this_machine};
use super::record::Record;
use super::relevance::{Tie, tie};
use super::surroundings::Surroundings;
use super::symptom::{Symptom, is_kernels_refusal};
use super::{closed, hosts, infer, paths, sockets};

pub(super) struct Explainer {
    surroundings: Surroundings,
    pub(super) record: Record,
}

impl Explainer {
    pub(super) fn new(surroundings: Surroundings, log: Option<AddonLog>) -> Self {
        Self { surroundings, record: Record::new(log) }
    }

    pub(super) fn set_support(&mut self, support: Support) {
        self.surroundings.support = support;
    }

    pub(super) fn has_report_since(&self, since: Instant) -> bool {
        self.record.reported.last().is_some_and(|newest| newest.at >= since)
    }

    pub(super) fn notable(&self) -> Vec<Denial> {
        let mut denials = Vec::new();
        for occurrence in &self.record.reported {
            let Finding { denial, subject } = &occurrence.finding;
            let is_incidental = matches!(subject, Subject::Host(name) if is_incidental_host(name));
            if denial.is_warning || !is_incidental {
                denials.push(denial.clone());
            }
        }
        denials
    }

    pub(super) fn closed_arguments(&self) -> Vec<Denial> {
        let surroundings = &self.surroundings;
        if !surroundings.confinement.reports_denials {
            return Vec::new();
        }
        let since = Instant::now();
        let start = Failure {
            kind: FailureKind::Start,
            since,
            tool: "",
            arguments: &[],
            answer: "",
            log: &[],
        };
        let findings = infer::needed_later(surroundings, &Evidence::new(surroundings, &start));
        findings.into_iter().map(|finding| without_secrets(surroundings, finding).denial).collect()
    }

    pub(super) fn closed_root(&mut self, root: &Path) -> Option<Denial> {
        let Self { surroundings, record } = self;
        if !surroundings.confinement.reports_denials {
            return None;
        }
        let finding = closed::root(surroundings, root)?;
        log_all(surroundings, record, vec![finding]).pop()
    }

    pub(super) fn add_report(&mut self, refused: Refused) {
        let surroundings = &self.surroundings;
        // These explain a failure, but are nothing that the addon tried and was kept from.
        let is_refusal = match &refused {
            Refused::Unreachable { .. } | Refused::Socket(SocketDenial::ListenPrivately(_)) => {
                false
            }
            Refused::Name(name) => !is_this_machine(name),
            _ => true,
        };
        let finding = match refused {
            Refused::Path(denial) => paths::reported(surroundings, &denial),
            Refused::Socket(denial) => sockets::reported(surroundings, &denial),
            Refused::Name(name) => Some(hosts::lookup(name)),
            Refused::Host(host, port) => Some(hosts::connection(host, port)),
            Refused::Address { name, address, port } => {
                Some(hosts::private_address(name, Host::Address(address), port))
            }
            Refused::OtherName { at, presented } => {
                Some(hosts::other_name(&at, presented.as_deref()))
            }
            Refused::Unreachable { at, reason } => Some(hosts::unreachable(&at, &reason)),
        };
        if let Some(finding) = finding {
            self.record.add_reported(without_secrets(surroundings, finding), is_refusal);
        }
    }

    pub(super) fn explain(&mut self, failure: &Failure<'_>) -> Option<Explanation> {
        let Self { surroundings, record } = self;
        let evidence = Evidence::new(surroundings, failure);
        let may_infer = surroundings.confinement.reports_denials;
        let inferred = if may_infer { infer::denials(surroundings, &evidence) } else { Vec::new() };
        let mut causes = causes(surroundings, record, &evidence, inferred);
        if evidence.is_unflagged() {
            return (!causes.is_empty()).then_some(Explanation::Causes(causes));
        }
        // A warning is worth showing whatever the call failed of, and proposes nothing.
        for occurrence in &mut record.reported {
            let denial = &occurrence.finding.denial;
            if denial.is_warning && occurrence.at >= failure.since && !causes.contains(denial) {
                occurrence.is_noted = true;
                causes.push(denial.clone());
            }
        }
        if !causes.is_empty() {
            return Some(Explanation::Causes(causes));
        }
        if evidence.has_own_reason() {
            return None;
        }

        let says_missing = evidence.states(Symptom::Missing);
        let mut others = if says_missing { Vec::new() } else { unnoted(record, failure.since) };
        if may_infer && (evidence.is_opaque() || says_missing) {
            others.extend(log_all(surroundings, record, infer::suspects(surroundings, &evidence)));
        }
        if !others.is_empty() {
            return Some(Explanation::Others(others));
        }
        // A refusal that names its path has been checked above, and is not the sandbox's.
        let mut nameless = evidence.stated.iter().filter(|line| !line.text.contains('/'));
        let is_unseen = may_infer
            && !surroundings.confinement.watches_paths
            && evidence.given.paths.is_empty()
            && nameless.any(|line| is_kernels_refusal(line.text));
        is_unseen.then_some(Explanation::Unseen)
    }
}

/// The denials that the failure names or, only if it names none, those that fit its symptom.
fn causes(
    surroundings: &Surroundings,
    record: &mut Record,
    evidence: &Evidence<'_>,
    mut inferred: Vec<Finding>,
) -> Vec<Denial> {
    let mut ties = Vec::new();
    for occurrence in &record.reported {
        let subject = &occurrence.finding.subject;
        let is_recent = occurrence.at >= evidence.failure.since;
        // What the keeper saw is surer than what is inferred about the same thing.
        let count = inferred.len();
        inferred.retain(|finding| !is_recent || finding.subject != *subject);
        let is_confirmed = inferred.len() < count;
        ties.push(if is_confirmed { Tie::Named } else { tie(subject, is_recent, evidence) });
    }
    // A command's arguments show less than a failure's words do, and so rule nothing out.
    let is_named = ties.contains(&Tie::Named) || !inferred.is_empty() && !evidence.is_command();
    let needed = if is_named { Tie::Named } else { Tie::Likely };

    let mut causes = Vec::new();
    for (occurrence, tie) in record.reported.iter_mut().zip(ties) {
        if tie >= needed {
            occurrence.is_noted = true;
            causes.push(occurrence.finding.denial.clone());
        }
    }
    for denial in log_all(surroundings, record, inferred) {
        if !causes.contains(&denial) {
            causes.push(denial);
        }
    }
    causes
}

/// The denials from `since` on, and the older ones that no note has pointed to yet.
fn unnoted(record: &mut Record, since: Instant) -> Vec<Denial> {
    let mut denials = Vec::new();
    for occurrence in &mut record.reported {
        let Finding { denial, subject } = &occurrence.finding;
        let is_own_name = matches!(subject, Subject::Host(name) if is_this_machine(name));
        if !is_own_name && (occurrence.at >= since || !occurrence.is_noted) {
            occurrence.is_noted = true;
            denials.push(denial.clone());
        }
    }
    denials
}

fn log_all(surroundings: &Surroundings, record: &mut Record, found: Vec<Finding>) -> Vec<Denial> {
    let mut denials = Vec::new();
    for finding in found {
        let denial = without_secrets(surroundings, finding).denial;
        record.log_inferred(&denial);
        denials.push(denial);
    }
    denials
}

/// Masks a secret that the addon has spelt into a path or a host's name. The proposed grants
/// would hold the same secret, so they are then dropped.
fn without_secrets(surroundings: &Surroundings, mut finding: Finding) -> Finding {
    let masked = surroundings.redactor.text(&finding.denial.what).into_owned();
    if masked != finding.denial.what {
        finding.denial.what = masked;
        finding.denial.grants = Grants::default();
    }
    finding
}
