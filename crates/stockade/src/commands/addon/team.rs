//! `stockade addon export` and `apply`

use std::path::Path;

use serde_json::json;
use stockade_install::{Member, read_team, render_team};
use stockade_launch::UserContext;
use stockade_store::file;

use super::add::{announce, disclose_and_vet};
use super::installed_entry;
use crate::args::{Fetching, Format};
use crate::audit;
use crate::failure::{DONE, Failure, Outcome};
use crate::installer::Installer;
use crate::ui;

pub(super) fn export(user: &UserContext, to: Option<&Path>, format: Format) -> Outcome {
    let config = user.store.config()?;
    let mut members = Vec::new();
    for entry in &config.gateway.entries {
        let server = installed_entry(user, &config, &entry.name)?;
        if server.enabled {
            members.push(Member::of(user, &server)?);
        } else {
            ui::warn(&format!("{} is disabled, and is left out", server.name));
        }
    }
    match to {
        Some(path) => {
            file::write_public(path, render_team(&members).as_bytes())?;
            ui::status(&format!(
                "Wrote {} to {}.",
                ui::count(members.len(), "addon"),
                path.display()
            ));
        }
        None if format.json => ui::json(&json!({ "addons": members })),
        None => ui::say(render_team(&members).trim_end()),
    }
    DONE
}

pub(super) fn apply(user: &UserContext, path: &Path, fetching: &Fetching) -> Outcome {
    let mut installer = Installer::open(user, fetching)?;
    let (mut wanted, config) = (Vec::new(), installer.rules.config.clone());
    let is_installed = |member: &Member| {
        let same_name =
            config.servers().find(|server| server.enabled && server.name == member.name);
        same_name.is_some_and(|server| Member::of(user, server).is_ok_and(|own| own == *member))
    };
    let members = read_team(path)?;
    for member in members.iter().filter(|member| !is_installed(member)) {
        installer.use_registry(member.registry.as_deref());
        let candidate = member.candidate(installer.context()).map_err(Failure::from);
        let vetted = candidate.and_then(|candidate| disclose_and_vet(&installer, candidate));
        wanted.push((member, vetted.map_err(|failure| failure.about(&member.name))?));
        ui::status("");
    }
    let names: Vec<_> = wanted.iter().map(|(member, _)| member.name.as_str()).collect();
    if !names.is_empty() {
        installer.confirm(&format!("Install {}?", names.join(", ")))?;
    }

    // All are downloaded and tried before the first one counts.
    let mut ready = Vec::new();
    for (member, vetted) in wanted {
        installer.use_registry(member.registry.as_deref());
        let (stored, unset) = (
            user.store.secrets()?,
            member.secrets.iter().filter(|name| user.variable(name).is_none()),
        );
        let unstored = member
            .stored_secrets
            .iter()
            .filter(|secret| stored.meant(&member.name, &secret.name).is_none());
        let missing: Vec<_> = (unset.map(|name| format!("set {name} where the gateway runs")))
            .chain(unstored.map(|secret| format!("run `stockade secret set {}`", secret.name)))
            .collect();
        let mut staged = vetted.stage(installer.context())?;
        if missing.is_empty() {
            staged.try_out(installer.context(), &installer)?;
        } else {
            installer.steps.finish();
            ui::warn(&format!("{} is not tried: {}", member.name, missing.join(", ")));
        }
        ready.push(staged);
    }
    installer.steps.finish();
    for staged in ready {
        let tools = staged.offer.as_ref().map(|offer| offer.tools.len());
        let server = super::add::commit(&installer, staged, None)?;
        audit::record_entry(user, "install", &server);
        if !fetching.format.json {
            announce(&server, tools);
        }
    }
    if fetching.format.json {
        ui::json(&json!({ "installed": names }));
    } else if names.is_empty() {
        ui::say(if members.is_empty() {
            "That file lists no addon."
        } else {
            "Everything in that file is installed already."
        });
    }
    DONE
}
