//! `stockade addon add`

use serde_json::json;
use stockade_install::{Candidate, Download, Staged, Vetted};
use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;
use stockade_store::{Keeping, SecretName};

use crate::args::addon::Add;
use crate::audit;
use crate::commands::secret;
use crate::consent::Disclosure;
use crate::failure::{DONE, Failure, Outcome};
use crate::installer::Installer;
use crate::ui::{self, Stream};

pub(super) fn run(user: &UserContext, Add { choice, no_verify }: Add) -> Outcome {
    let source = choice.source()?;
    if choice.source.is_none() && choice.name.is_none() {
        return Err(Failure::usage("a local program needs a name", "add --name NAME before `--`"));
    }
    let installer = &Installer::open(user, &choice.fetching)?;
    let candidate = choice.candidate(installer, &source)?;
    let (wanted, name) = (candidate.server.clone(), candidate.server.name.clone());
    let own_secrets = candidate.unstored_own_secrets(user)?;
    let vetted = disclose_and_vet(installer, candidate)?;
    installer.confirm(&format!("Install {name}?"))?;
    for (secret, value) in secret::ask_for_own(&name, own_secrets)? {
        let place = secret::store(
            user,
            SecretName { addon: Some(&name), name: &secret },
            &value,
            Keeping::Keyring,
        )?;
        ui::status(&format!("Stored {secret} in {place}."));
    }
    if !no_verify {
        secret::ask_for_missing(user, &wanted)?;
    }

    let mut staged = vetted.stage(installer.context())?;
    if !no_verify {
        staged.try_out(installer.context(), installer)?;
    }
    let tools = staged.offer.as_ref().map(|offer| offer.tools.len());
    let server = commit(installer, staged, None)?;
    audit::record_entry(user, "install", &server);

    if choice.fetching.format.json {
        ui::json(
            &json!({ "name": name, "version": server.version, "package": server.package, "tools": tools }),
        );
        return DONE;
    }
    announce(&server, tools);
    ui::hint(
        "`stockade tools` lists the tools, and `stockade connect CLIENT` gives them to an MCP client",
    );
    DONE
}

/// Writes the entry, and says what is amiss with its definitions.
pub(crate) fn commit(
    installer: &Installer<'_>,
    mut staged: Staged,
    updates: Option<&ServerEntry>,
) -> Result<ServerEntry, Failure> {
    let (offer, unreached) = (staged.offer.clone(), staged.unreached.take());
    let server = staged.commit(installer.context(), updates)?;
    installer.steps.finish();
    if let Some(why) = unreached {
        ui::warn(&format!("`{}` {why}; it is asked again when it is served", server.name));
    }
    if let Some(offer) = offer {
        super::approve::warn_of(installer.user, &installer.rules.config, &server, &offer);
    }
    Ok(server)
}

pub(super) fn announce(server: &ServerEntry, tools: Option<usize>) {
    let title = format!("{} {}", server.name, server.version);
    let tools =
        tools.map(|tools| format!(" with {}", ui::count(tools, "tool"))).unwrap_or_default();
    ui::say(&format!("Installed {}{tools}.", title.trim()));
}

pub(super) fn disclose_and_vet(
    installer: &Installer<'_>,
    mut candidate: Candidate,
) -> Result<Vetted, Failure> {
    let (store, config) = (&installer.user.store, &installer.rules.config);
    candidate.check_installable(installer.user)?;
    // A record that cannot be saved should not be found out after a download.
    store.installed()?;
    let name = candidate.server.name.clone();
    if let Some(Ok(old)) = config.entry(&name).map(|entry| &entry.server) {
        // The user's limits stay. An exemption was for the old source alone.
        candidate.server.keep_settings_of(old);
        candidate.server.enabled = true;
        candidate.server.redact |= old.source != candidate.server.source;
        candidate.server.pin_tools |= old.source != candidate.server.source;
    }

    let mut disclosure = Disclosure::of_candidate(installer.context(), &candidate)?;
    let facts = &mut disclosure.facts;
    if matches!(candidate.download, Some(Download::Package { .. })) {
        let scripts = if installer.options.allow_scripts {
            "run, confined, with network"
        } else {
            "do not run"
        };
        facts.push(("scripts", scripts.to_owned()));
    }
    if config.entry(&name).is_some() {
        facts.push(("replaces", format!("the installed {name}, and takes over its data")));
    } else if store.addon_home(&name).exists() {
        facts.push(("data", format!("takes over what an earlier {name} left")));
    }
    let others = config.servers().filter(|other| other.enabled && other.name != name);
    let woken: Vec<_> =
        others.filter(|_| !config.gateway.enabled).map(|other| other.name.as_str()).collect();
    if !woken.is_empty() {
        facts.push(("gateway", format!("is turned on, which also serves {}", woken.join(", "))));
    }
    installer.steps.finish();
    disclosure.print(installer.user, Stream::Err);
    Ok(candidate.vet(installer.context(), installer.options.force)?)
}
