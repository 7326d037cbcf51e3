//! Makes one of a client's servers a working addon.

use stockade_clients::Move;
use stockade_install::{OnMalware, ProbeError, Prober, Vetted};
use stockade_manifest::risk::Severity;
use stockade_store::SecretStorage;

use super::observer::{Login, Observer};
use crate::addons::{FinishInstall, installed_entry};
use crate::commit::commit_unasked;
use crate::context::Ops;
use crate::error::Error;
use crate::installer::Installer;
use crate::secrets::{SecretId, SecretValue, StoreSecret};

pub(super) enum Prepared {
    /// An earlier import has installed this server.
    Installed,
    New(Box<Vetted>),
}

/// Applies the rules, and adds to the move's notes what the consent screen must show.
pub(super) fn prepare(installer: &Installer, planned: &mut Move) -> Result<Prepared, Error> {
    if planned.is_installed {
        return Ok(Prepared::Installed);
    }
    let installer = installer.with_user(planned.user_context(installer.ops.user()));
    let candidate = planned.candidate(installer.context())?;
    let preview = candidate.preview(installer.context())?;
    if planned.capabilities.is_some() && !preview.enforcement.sandboxed {
        return Err(Error::CannotConfine);
    }
    for finding in preview.findings.iter().filter(|finding| finding.severity > Severity::Info) {
        planned.notes.push(format!("{}: {}", finding.severity.label(), finding.message));
    }
    Ok(Prepared::New(Box::new(candidate.vet(installer.context(), OnMalware::Refuse)?)))
}

/// Succeeds only if the addon works. The caller must have the user's consent.
pub(super) fn install(
    installer: &Installer,
    planned: &Move,
    prepared: Prepared,
    observer: &dyn Observer,
) -> Result<(), Error> {
    let installer = &installer.with_user(planned.user_context(installer.ops.user()));
    let ops = &installer.ops;
    let Prepared::New(vetted) = prepared else {
        return check_working(installer, &planned.addon, observer);
    };
    let mut staged = vetted.stage(installer.context())?;
    staged.probe(installer.context(), installer)?;
    let needs_login = match staged.probe_error.take() {
        None => false,
        Some(ProbeError::NeedsLogin { .. }) => true,
        Some(error) => return Err(Error::ProbeFailed(error)),
    };
    ops.end_step();

    store_secrets(ops, planned, observer)?;
    ops.store().lock()?.note_imported(&staged.server.name, Some(planned.identity))?;
    planned.fill_home(ops.user())?;
    observer.installed(&commit_unasked(ops, FinishInstall::new(installer.clone(), staged))?);
    if needs_login { check_working(installer, &planned.addon, observer) } else { Ok(()) }
}

/// The values come from the client's file, and are stored exactly as the server had them.
fn store_secrets(ops: &Ops, planned: &Move, observer: &dyn Observer) -> Result<(), Error> {
    let mut place = None;
    for (name, value) in planned.secrets() {
        let id = SecretId::own(&planned.addon, &name);
        let plan = StoreSecret::plan(id, SecretValue(value), SecretStorage::Keyring);
        place = Some(commit_unasked(ops, plan)?);
    }
    if let Some(place) = place {
        observer.secrets_stored(&planned.addon, &place);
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
