//! Names what an export cannot carry.

use std::path::{Path, PathBuf};

use stockade_install::team::{Described, TeamAddon};
use stockade_launch::is_always_readable;
use stockade_manifest::runner;
use stockade_permissions::WHOLE_DISK;
use stockade_policy::flow::FlowSettings;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_types::template;

use crate::context::Ops;

pub(super) fn warn_of_what_stays(ops: &Ops, server: &ServerEntry, described: &Described) {
    let Described { addon, clear_secrets } = described;
    let warn = |what: String| ops.warn(&format!("{}: {what}", addon.name));
    let project = addon.places.project.as_deref();

    for (name, _) in clear_secrets {
        warn(format!("the value of {name} is left out, and each person supplies their own"));
    }
    for place in addon.places_of_possible_keys() {
        warn(format!("{place} is written out, and looks as if it could be a key"));
    }
    if let Some(path) = &addon.env_file {
        let path = ops.abbreviate(template::display(path).as_ref());
        warn(format!("the content of {path} is left out, and each person needs such a file"));
    }
    if ops.store().login_file(&server.name).exists() {
        warn("your login is left out, and each person runs `stockade addon login`".to_owned());
    }
    for path in addon.needed_files() {
        if !project.is_some_and(|project| path.starts_with(project)) {
            let path = ops.abbreviate(&path);
            warn(format!("{path} is not in the project, so each person needs their own copy"));
        }
    }
    if let Some(source) = server.source.as_ref().filter(|source| source.contains("file://")) {
        warn(format!("{source} is a repository on this machine, which a colleague may not have"));
    }
    let is_portable = |path: &PathBuf| {
        path.starts_with(&ops.user().home)
            || project.is_some_and(|project| path.starts_with(project))
            || is_always_readable(path)
    };
    for path in granted_paths(addon).iter().filter(|path| !is_portable(path)) {
        warn(format!(
            "{} is in neither the project nor your home, and stays as it is",
            path.display()
        ));
    }
    let words: Vec<_> = server.transport.command().iter().flat_map(|one| one.words()).collect();
    if addon.code.is_empty() && (server.package.is_some() || runner::split(&words).is_some()) {
        warn("Stockade did not install its packages, so their hashes are not locked".to_owned());
    }
    if addon.definitions.is_none() && server.pin_tools {
        warn("it has not listed its tools yet, so their definitions are not pinned".to_owned());
    }
}

fn granted_paths(addon: &TeamAddon) -> Vec<PathBuf> {
    let Some(capabilities) = &addon.capabilities else { return Vec::new() };
    let granted = capabilities.permissions();
    let stored = granted.read.iter().chain(&granted.write).filter(|path| *path != WHOLE_DISK);
    let paths = stored.map(|stored| PathBuf::from(template::display(stored)));
    paths.filter(|path| Path::is_absolute(path)).collect()
}

/// The settings that restrict every addon are the user's, and a team's file sets none of those.
pub(super) fn warn_of_shared_settings(ops: &Ops, rules: &Rules) {
    let config = &rules.config;
    let restrictions = &config.addons.restrictions;
    let settings = [
        ("tools.ask", !config.tools.ask.is_empty()),
        ("flow.mode", config.flow.mode > FlowSettings::default().mode),
        ("addons.protect", !restrictions.protect.is_empty()),
        ("addons.max_total_memory", restrictions.max_total_memory.is_some()),
        ("addons.max_processes", restrictions.max_processes.is_some()),
        (
            "secret_detection.custom_patterns",
            config.secret_detection.custom_patterns != Default::default(),
        ),
    ];
    let keys: Vec<_> = settings.iter().filter(|(_, is_set)| *is_set).map(|(key, _)| *key).collect();
    if !keys.is_empty() {
        ops.warn(&format!(
            "these settings are yours for all addons, and are left out: {}. \
             An organisation's policy can set them for a team",
            keys.join(", ")
        ));
    }
    if ops.store().approvals().is_ok_and(|plugins| !plugins.is_empty()) {
        ops.warn("your plugins are left out, and so are the guards among them");
    }
}
