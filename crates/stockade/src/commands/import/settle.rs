//! Makes one planned server a working addon.

use std::io::IsTerminal;

use stockade_clients::Move;
use stockade_install::{Prober, Vetted};
use stockade_launch::UserContext;
use stockade_manifest::risk::Severity;
use stockade_policy::server::ServerEntry;
use stockade_store::{Keeping, SecretName};

use crate::args::Consent;
use crate::args::addon::Login;
use crate::commands::{addon, secret};
use crate::failure::Failure;
use crate::installer::Installer;
use crate::{audit, ui};

/// Applies the rules, and adds to the notes what consent should show. `None` if it is installed.
pub(super) fn vet(
    installer: &Installer<'_>,
    planned: &mut Move,
) -> Result<Option<Vetted>, Failure> {
    if planned.is_installed {
        return Ok(None);
    }
    let user = planned.surroundings(installer.user);
    let own = installer.on(&user);
    let candidate = planned.candidate(own.context())?;
    let preview = candidate.preview(own.context())?;
    if planned.capabilities.is_some() && !preview.enforcement.sandboxed {
        return Err(Failure::plain("nothing can be confined on this machine"));
    }
    let findings = preview.findings.iter().filter(|finding| finding.severity > Severity::Info);
    planned.notes.extend(
        findings.map(|finding| format!("{}: {}", finding.severity.label(), finding.message)),
    );
    Ok(Some(candidate.vet(own.context(), false)?))
}

pub(super) fn install(
    installer: &Installer<'_>,
    planned: &Move,
    vetted: Option<Vetted>,
) -> Result<(), Failure> {
    let user = &planned.surroundings(installer.user);
    let own = &installer.on(user);
    let Some(vetted) = vetted else {
        return check(own, &addon::installed_entry(user, &user.store.config()?, &planned.addon)?);
    };
    let mut staged = vetted.stage(own.context())?;
    staged.try_out(own.context(), own)?;
    let unreached = staged.unreached.take();
    if let Some(why) = unreached.as_ref().filter(|why| !wants_login(why)) {
        return Err(Failure::plain(format!("it {why}")));
    }
    own.steps.finish();
    let mut place = None;
    for (name, value) in planned.secrets() {
        let own = SecretName { addon: Some(&planned.addon), name: &name };
        place = Some(secret::store(user, own, &value, Keeping::Keyring)?);
    }
    place.inspect(|place| {
        ui::status(&format!("Stored the secrets of {} in {place}.", planned.addon))
    });
    user.store.lock()?.note_imported(&staged.server.name, Some(&planned.identity))?;
    planned.bring_belongings(user, &staged.server.name)?;
    let server = addon::commit(own, staged, None)?;
    audit::record_entry(user, "install", &server);
    if unreached.is_some() { check(own, &server) } else { Ok(()) }
}

fn wants_login(why: &str) -> bool {
    why.contains("stockade addon login")
}

/// Whether an installed addon works, after a login if it wants one and gets it.
fn check(installer: &Installer<'_>, server: &ServerEntry) -> Result<(), Failure> {
    let (user, name): (&UserContext, _) = (installer.user, &server.name);
    if !server.enabled {
        return Err(Failure::plain(format!("the addon {name} is disabled")));
    }
    let provenance = user.store.nearest_receipt(server)?.unwrap_or_default().provenance;
    let mut outcome = installer.offer_of(server, &provenance);
    installer.steps.finish();
    let can_ask = std::io::stdin().is_terminal()
        && !installer.options.consent.yes
        && !installer.options.format.json;
    if outcome.as_ref().is_err_and(|why| wants_login(why)) {
        let question = format!("{name} wants a login. Log in now?");
        if !can_ask || ui::confirm(&question, Consent::default(), &installer.interrupted).is_err() {
            return Err(Failure::plain(format!(
                "it wants a login; run `stockade addon login {name}`, and import again"
            )));
        }
        addon::login(user, Login { name: name.to_string(), ..Login::default() })?;
        outcome = installer.offer_of(server, &provenance);
    }
    outcome.map(drop).map_err(|why| Failure::plain(format!("it {why}")))
}
