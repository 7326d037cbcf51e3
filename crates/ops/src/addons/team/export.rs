//! Describes the installed addons for a team.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use stockade_install::team::{Described, TeamAddon, project_folder, render_team};
use stockade_policy::config::Entry;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::file;

use super::notes::{warn_of_shared_settings, warn_of_what_stays};
use crate::addons::installed_entry;
use crate::context::Ops;
use crate::error::Error;

/// Addons at exact versions, with their restrictions and without secrets.
#[derive(Default)]
pub struct Export {
    pub(super) addons: Vec<TeamAddon>,
    /// The addons that cannot travel, each with the reason.
    pub(super) left_out: BTreeMap<String, String>,
}

/// Exports the addons that are named, or else all that are enabled.
pub fn export(ops: &Ops, only: &[String]) -> Result<Export, Error> {
    let rules = ops.rules()?;
    let user = ops.user();
    let project = project_folder(user);
    let mut export = Export::default();
    for entry in chosen_entries(ops, &rules, only)? {
        if user.is_hidden_here(&rules.config, entry) && entry.alias.is_none() {
            let name = &entry.name;
            ops.warn(&format!("your own {name} is left out, since this project has another"));
            continue;
        }
        // Another project's alias could be the name of an addon here.
        let meant = user.entry_meant_by(&rules.config, entry.served_name());
        let is_meant = meant.is_some_and(|meant| meant.name == entry.name);
        let name = if is_meant { entry.served_name() } else { &entry.name };
        export.add(ops, &rules, entry, name, project.as_deref());
    }
    warn_of_shared_settings(ops, &rules);
    Ok(export)
}

pub(super) fn chosen_entries<'r>(
    ops: &Ops,
    rules: &'r Rules,
    only: &[String],
) -> Result<Vec<&'r Entry>, Error> {
    let config = &rules.config;
    let mut names = Vec::new();
    for name in only {
        let missing = || stockade_install::Error::not_installed(name, config);
        names.push(&ops.user().entry_meant_by(config, name).ok_or_else(missing)?.name);
    }
    let entries = config.gateway.entries.iter();
    Ok(entries.filter(|entry| only.is_empty() || names.contains(&&entry.name)).collect())
}

impl Export {
    /// An addon that cannot be described is reported, and the others go on.
    pub(super) fn add(
        &mut self,
        ops: &Ops,
        rules: &Rules,
        entry: &Entry,
        name: &str,
        project: Option<&Path>,
    ) {
        let describe = |server: &ServerEntry| -> Result<TeamAddon, Error> {
            let mut described = Described::of(ops.user(), rules, server, project)?;
            described.addon.rename(name.parse().map_err(Error::BadArgument)?);
            warn_of_what_stays(ops, server, &described);
            Ok(described.addon)
        };
        let described = match installed_entry(ops, &rules.config, &entry.name) {
            Ok(server) if !server.enabled => {
                return ops.warn(&format!("{name} is disabled, and is left out"));
            }
            Ok(server) => describe(&server),
            Err(error) => Err(error),
        };
        match described {
            Ok(addon) => self.addons.push(addon),
            Err(error) => {
                self.left_out.insert(name.to_owned(), reason_for_file(&error));
                let source = Box::new(error);
                ops.reporter().failed(&Error::LeftOut { addon: name.to_owned(), source });
            }
        }
    }

    pub fn addon_count(&self) -> usize {
        self.addons.len()
    }

    pub fn is_whole(&self) -> bool {
        self.left_out.is_empty()
    }

    pub fn to_toml(&self) -> String {
        render_team(&self.addons, &self.left_out)
    }

    pub fn to_json(&self) -> Value {
        let addons: Vec<_> = self.addons.iter().map(TeamAddon::to_portable).collect();
        json!({ "addons": addons, "left_out": self.left_out })
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        Ok(file::write_public(path, self.to_toml().as_bytes())?)
    }
}

/// Any other error's message may name a path of this machine.
fn reason_for_file(error: &Error) -> String {
    match error {
        Error::Install(stockade_install::Error::Team(reason)) => reason.to_string(),
        _ => "its entry or its records could not be read".to_owned(),
    }
}
