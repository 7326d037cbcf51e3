//! Makes one of a client's servers a working addon.

use stockade_clients::{MemoryCopy, Move};
use stockade_install::{OnMalware, ProbeError, Prober, Vetted};
use stockade_manifest::risk::Severity;
use stockade_permissions::denial;

use super::observer::{Login, Observer};
use crate::addons::Fact;
use crate::addons::package_facts::package_facts;
use crate::addons::{Attempt, FinishInstall, Purpose, installed_entry, start_guided};
use crate::commit::commit_unasked;
use crate::context::Ops;
use crate::error::Error;
use crate::installer::Installer;

pub(super) enum Prepared {
    /// An earlier import has installed this server.
    Installed,
    New(Box<(Vetted, Attempt)>),
}

/// Applies the rules, and adds to the move's notes what the consent screen must show.
pub(super) fn prepare(installer: &Installer, planned: &mut Move) -> Result<Prepared, Error> {
    if planned.is_installed {
        let Installer { ops, rules, .. } = installer;
        if let Some(server) = rules.config.servers().find(|one| one.name == planned.addon) {
            planned.labels = ops.user().addon_labels(rules, server);
        }
        return Ok(Prepared::Installed);
    }
    let installer = installer.with_user(planned.user_context(installer.ops.user()));
    let mut candidate = planned.candidate(installer.context())?;
    let attempt = Attempt::begin(&installer.ops, &mut candidate, Purpose::Import)?;
    if !attempt.allowed.is_empty() {
        planned.capabilities.clone_from(&candidate.server.capabilities);
        let flags = denial::command(None, &attempt.allowed);
        planned.notes.push(format!("keeps what you granted after its last try: {flags}"));
    }
    let preview = candidate.preview(installer.context())?;
    if planned.capabilities.is_some() && !preview.enforcement.sandboxed {
        return Err(Error::CannotConfine);
    }
    for Fact { label, text } in package_facts(&installer, &candidate)? {
        planned.notes.push(format!("{label}: {text}"));
    }
    for finding in preview.findings.iter().filter(|finding| finding.severity > Severity::Info) {
        planned.notes.push(format!("{}: {}", finding.severity.label(), finding.message));
    }
    planned.labels = preview.labels;
    let vetted = candidate.vet(installer.context(), OnMalware::Refuse)?;
    Ok(Prepared::New(Box::new((vetted, attempt))))
}

/// Succeeds only if the addon works. The caller must have the user's consent.
pub(super) fn install(
    installer: &Installer,
    planned: &mut Move,
    prepared: Prepared,
    observer: &dyn Observer,
) -> Result<(), Error> {
    let installer = &installer.with_user(planned.user_context(installer.ops.user()));
    let ops = &installer.ops;
    let Prepared::New(new) = prepared else {
        catch_up_on_memory(ops, &planned.addon)?;
        return check_working(installer, &planned.addon, observer);
    };
    let (vetted, attempt) = *new;
    let mut staged = vetted.stage(installer.context())?;
    let denied = start_guided(installer, &mut staged, attempt, observer.guide())?;
    if planned.capabilities.is_some() {
        planned.capabilities.clone_from(&staged.server.capabilities);
    }
    planned.labels = ops.user().addon_labels(&installer.rules, &staged.server);
    let needs_login = match staged.probe_error.take() {
        None => false,
        Some(ProbeError::NeedsLogin { .. }) => true,
        Some(error) => return Err(Error::ProbeFailed(error)),
    };
    // The cause may be a variable or a file that the server had in its client, so it stays there.
    if let Some(offer) = staged.offer.as_ref().filter(|offer| offer.has_refused_to_list()) {
        let message = format!("could not be listed: {}", offer.quirks.join("; "));
        return Err(Error::ProbeFailed(ProbeError::Withheld { message }));
    }
    ops.end_step();

    ops.store().lock()?.note_imported(&staged.server.name, Some(planned.identity))?;
    planned.fill_home(ops.user())?;
    let finish = FinishInstall::new(installer.clone(), staged).despite(denied);
    observer.installed(&commit_unasked(ops, finish)?);
    if needs_login { check_working(installer, &planned.addon, observer) } else { Ok(()) }
}

/// The memory server may have run without Stockade since its last import.
fn catch_up_on_memory(ops: &Ops, addon: &str) -> Result<(), Error> {
    for mut copy in MemoryCopy::noted(ops.store())? {
        if copy.addon.as_str() == addon && !copy.catch_up(&ops.store().lock()?)? {
            let (own, origin) = (ops.abbreviate(&copy.path), ops.abbreviate(copy.origin()));
            ops.warn(&format!("{addon} goes on with {own}, which differs from {origin}"));
        }
    }
    Ok(())
}

/// Checks that an installed addon lists its tools, after a login if it wants one.
fn check_working(installer: &Installer, addon: &str, observer: &dyn Observer) -> Result<(), Error> {
    let ops = &installer.ops;
    let server = installed_entry(ops, &ops.config()?, addon)?;
    if !server.enabled {
        return Err(Error::AddonDisabled(server.name));
    }
    let provenance = ops.store().nearest_receipt(&server)?.unwrap_or_default().provenance;
    let mut offer = installer.offer_of(&server, &provenance);
    ops.end_step();
    if let Err(ProbeError::NeedsLogin { .. }) = offer {
        if observer.prompt_for_login(ops, addon)? == Login::Skipped {
            return Err(Error::LoginNeeded(server.name));
        }
        offer = installer.offer_of(&server, &provenance);
    }
    match offer {
        Ok(_) => Ok(()),
        Err(error) => Err(Error::ProbeFailed(error)),
    }
}
