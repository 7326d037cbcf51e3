//! Whether the rules let something run at all.

use std::path::Path;

use stockade_manifest::risk::{assess, scan_for_malware};
use stockade_manifest::transport::Transport;
use stockade_permissions::{Network, Permissions};
use stockade_policy::provenance::Provenance;
use stockade_policy::refusal::{Objection, Refusal};
use stockade_policy::rules::Moment;
use stockade_policy::server::ServerEntry;

use crate::in_house::InHouseCode;
use crate::plan::{Plan, Subject};
use crate::preview::preview;
use crate::{BindingError, Error, path_caps, sockets, source};

type Check = fn(&Plan<'_>) -> Result<(), Error>;

/// The checks that follow that of the source.
const CHECKS: [Check; 3] = [check_network, check_confinement, check_findings];

/// Returns the addon's code if that is admitted by its hash, and so must not change until it starts.
pub(crate) fn admit(plan: &Plan<'_>) -> Result<Option<InHouseCode>, Error> {
    // The rules were asked when they gave the permit.
    if let Subject::PackageManager(_) = plan.subject {
        return Ok(None);
    }
    let code = check_source(plan)?;
    check_paths(plan)?;
    for check in CHECKS {
        check(plan)?;
    }
    Ok(code)
}

/// As [`admit`], but goes on past a check that fails.
pub(crate) fn refusals(plan: &Plan<'_>) -> Vec<Error> {
    let mut refusals = Vec::from_iter(check_source(plan).err());
    if let [Error::Refused(Refusal::Policy { objection: Objection::NotInstalledByStockade, .. })] =
        refusals[..]
        && let Some(server) = plan.server()
    {
        refusals.extend(source::check_added_again(plan, server).err());
    }
    refusals.extend(path_caps::refusals(plan).into_iter().map(Error::from));
    refusals.extend(CHECKS.iter().filter_map(|check| check(plan).err()));
    refusals
}

fn check_source(plan: &Plan<'_>) -> Result<Option<InHouseCode>, Error> {
    let rules = plan.rules;
    match plan.subject {
        Subject::Addon { server, .. } => return source::check_launch(plan, server),
        Subject::Plugin(plugin) => {
            let manifest = &plugin.manifest;
            rules.check_plugin_not_revoked(manifest)?;
            if let Some(command) = &plan.command {
                rules.check_command_not_revoked(command)?;
            }
            rules.check_installed(&manifest.version, &Provenance::of_plugin(&manifest.name))?;
        }
        Subject::PackageManager(_) => {}
    }
    Ok(None)
}

pub(crate) fn check_paths(plan: &Plan<'_>) -> Result<(), Error> {
    match path_caps::refusals(plan).into_iter().next() {
        Some(refusal) => Err(refusal.into()),
        None => Ok(()),
    }
}

pub(crate) fn check_network(plan: &Plan<'_>) -> Result<(), Error> {
    if let Some(server) = plan.server() {
        check_bound_secrets(server)?;
    }
    if plan.rules.limits_hosts() {
        plan.rules.check_network(&reachable_network(plan)?)?;
    }
    match plan.isolation.permissions() {
        Some(permissions) if !plan.is_remote() => check_sockets_and_ports(plan, permissions),
        // `check_confinement` refuses what is unconfined under a policy on these.
        _ => Ok(()),
    }
}

fn check_sockets_and_ports(plan: &Plan<'_>, permissions: &Permissions) -> Result<(), Error> {
    let Plan { user, rules, .. } = plan;
    rules.check_listen(&permissions.listen)?;
    if permissions.network == Network::Any && !plan.has_bound_secret() {
        rules.check_listening_anywhere()?;
    }
    if permissions.sockets.is_empty() {
        return Ok(());
    }
    let guarded_paths = plan.guarded_paths();
    for stored in &permissions.sockets {
        let real =
            sockets::resolve(&user.expand_path(stored, Path::new("/")), &guarded_paths)?.real;
        if sockets::is_consoles(user, &rules.config.console, &real) {
            return Err(Error::OwnSocket(real));
        }
        rules.check_socket(&real, |allowed| sockets::allowed_place(user, allowed))?;
    }
    Ok(())
}

/// Checks that each bound secret can be kept from the addon, and added to its requests.
fn check_bound_secrets(server: &ServerEntry) -> Result<(), Error> {
    let permissions =
        if server.transport.is_remote() { None } else { server.declared_permissions() };
    for secret in &server.secrets {
        let Some(host) = &secret.host else { continue };
        let refuse = |reason| Err(Error::Unbindable { secret: secret.to_string(), reason });
        let Some(permissions) = &permissions else { return refuse(BindingError::NoSandbox) };
        if !permissions.network.covers(host) {
            return refuse(BindingError::HostNotGranted);
        }
    }
    Ok(())
}

/// What the launch could really reach, which without a working sandbox is everything.
fn reachable_network(plan: &Plan<'_>) -> Result<Network, Error> {
    if let Some(remote) = plan.server().and_then(|server| server.transport.endpoint()) {
        return Ok(match remote.url.endpoint() {
            Some(host) => Network::Hosts(vec![host.clone()]),
            None => Network::Any,
        });
    }
    match plan.isolation.permissions() {
        Some(permissions) if plan.support()?.missing().is_none() => Ok(permissions.network.clone()),
        _ => Ok(Network::Any),
    }
}

fn check_confinement(plan: &Plan<'_>) -> Result<(), Error> {
    let Err(refusal) = plan.rules.check_unconfined() else { return Ok(()) };
    if plan.is_remote() {
        return Ok(());
    }
    if plan.isolation.permissions().is_some() && plan.support()?.missing().is_none() {
        return Ok(());
    }
    Err(refusal.into())
}

fn check_findings(plan: &Plan<'_>) -> Result<(), Error> {
    let rules = plan.rules;
    // Making a preview lists folders, which is worth it only if a policy could object to a finding.
    let org_blocks_risky = rules.org_policies.iter().any(|org| org.addons.block_risky);
    if !rules.addons().forbid_guarded_paths && !org_blocks_risky {
        return Ok(());
    }
    let mut findings = preview(plan)?.findings;
    if let Some(transport) = transport_with_all_args(plan) {
        findings.extend(assess(&transport));
        findings.extend(scan_for_malware(Some(&transport), None));
    }
    Ok(rules.check_findings(&findings, Moment::Launch)?)
}

fn transport_with_all_args(plan: &Plan<'_>) -> Option<Transport> {
    let Some(mut command) = plan.command.clone() else {
        return plan.server().map(|server| server.transport.clone());
    };
    command.args.extend(plan.more_args.iter().map(|word| word.to_string_lossy().into_owned()));
    Some(Transport::Stdio(command))
}
