//! Whether an addon may be listed, and whether it may be sold.

use serde::Serialize;
use stockade_document::choices;
use stockade_permissions::{Capabilities, Exec, Network, Permissions, WHOLE_DISK};

use super::command::Command;
use super::{Code, Finding, Severity, assess, scan_for_malware, sort};
use crate::addon::{Billing, Manifest, Pricing};
use crate::transport::Transport;

choices! {
    Verdict { Pass = "pass", Review = "review", Fail = "fail" }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Audit {
    pub verdict: Verdict,
    pub findings: Vec<Finding>,
    pub capability_coherent: bool,
    pub binary_pinned: bool,
    pub paid_eligible: bool,
    /// `None` for a free addon, to which the gate does not apply.
    pub paid_listing_blockers: Option<Vec<String>>,
}

impl Audit {
    pub fn of(manifest: &Manifest) -> Self {
        let Manifest { mcp, capabilities, artifacts, pricing, .. } = manifest;
        let permissions = capabilities.as_ref().map(Capabilities::permissions);
        let mut findings = mcp.as_ref().map(assess).unwrap_or_default();
        findings.extend(coherence(manifest));
        findings.extend(scan_for_malware(mcp.as_ref(), permissions.as_ref()));
        findings.extend(permissions.iter().flat_map(wide_grants));
        sort(&mut findings);
        let verdict = match &findings {
            all if all.iter().any(|finding| finding.code.is_blocking()) => Verdict::Fail,
            all if all.iter().any(|finding| finding.severity > Severity::Info) => Verdict::Review,
            _ => Verdict::Pass,
        };
        let capability_coherent = !findings.iter().any(|finding| finding.code.is_underdeclared());
        let command = mcp.as_ref().and_then(Transport::command);
        let binary_pinned = command.is_some_and(|command| command.pin.is_some())
            || artifacts.keys().any(|target| target.contains("linux") || target.contains("darwin"));

        let unmet = [
            (
                verdict != Verdict::Pass,
                format!("the audit's verdict is `{}`, not `pass`", verdict.label()),
            ),
            (capabilities.is_none(), "it declares no [capabilities]".to_owned()),
            (!capability_coherent, "its [capabilities] do not cover its wiring".to_owned()),
            (
                !mcp.as_ref().is_some_and(Transport::is_remote) && !binary_pinned,
                "its command has no `sha256` pin".to_owned(),
            ),
        ];
        let mut blockers: Vec<_> =
            unmet.into_iter().filter_map(|(is, why)| is.then_some(why)).collect();
        let paid_eligible = blockers.is_empty();
        let paid_listing_blockers =
            pricing.as_ref().filter(|pricing| pricing.charges()).map(|pricing| {
                blockers.extend(
                    (!manifest.addon.verified)
                        .then(|| "no registry marks it `verified`".to_owned()),
                );
                blockers.extend(pricing_blockers(pricing));
                blockers
            });
        Self {
            verdict,
            findings,
            capability_coherent,
            binary_pinned,
            paid_eligible,
            paid_listing_blockers,
        }
    }
}

fn pricing_blockers(pricing: &Pricing) -> impl Iterator<Item = String> {
    let currency = format!("`currency` \"{}\" is not a lower-case ISO 4217 code", pricing.currency);
    let has_no_rate = pricing.model == Billing::Usage && pricing.usage_price_per_1k_cents == 0;
    let rate =
        has_no_rate.then(|| "a usage price needs `usage_price_per_1k_cents` above 0".to_owned());
    pricing.known_currency().is_none().then_some(currency).into_iter().chain(rate)
}

/// Whether the declared capabilities match what the wiring shows.
pub fn coherence(Manifest { mcp, capabilities, install, .. }: &Manifest) -> Vec<Finding> {
    let (Some(transport), Some(capabilities)) = (mcp, capabilities) else { return Vec::new() };
    let declared = capabilities.permissions();
    let command = transport.command().map(Command::new);
    let has_lockfile = install.as_ref().is_some_and(|install| install.locked_package().is_some());
    let uses_network = command.as_ref().is_none_or(|command| command.downloads(has_lockfile));
    let starts_programs = command.is_some_and(|command| {
        command.inline_code().is_some() || command.fetcher().is_some() || command.has_shell_syntax()
    });

    let network = match (uses_network, &declared.network) {
        (true, Network::None) => {
            Some(Code::NetUnderdeclared.because("uses the network, and declares none"))
        }
        (false, Network::Any | Network::Hosts(_)) => {
            Some(Code::NetOverdeclared.because("its wiring shows no use of the network"))
        }
        _ => None,
    };
    let exec = match (starts_programs, &declared.exec) {
        (true, exec) if !exec.allows_any() => {
            Some(Code::ExecUnderdeclared.because("starts other programs, and declares no `exec`"))
        }
        (false, Exec::Full) => {
            Some(Code::ExecOverdeclared.because("its wiring shows no need for any program"))
        }
        _ => None,
    };
    network.into_iter().chain(exec).collect()
}

/// What can be told from the text. A launch also looks at real paths.
fn wide_grants(permissions: &Permissions) -> Vec<Finding> {
    let mut findings = Vec::new();
    for path in permissions.paths() {
        if path.starts_with("~/.") || path.starts_with("~/Library") {
            findings.push(super::guarded_path(path));
        }
    }
    if permissions.write.iter().any(|path| path == WHOLE_DISK) {
        findings.push(super::whole_disk_write());
    }
    findings
}
