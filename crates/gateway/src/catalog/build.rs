//! Builds the catalog for a set of rules. An extension that has not changed is carried over from
//! the previous catalog, and keeps running.

use std::rc::Rc;
use std::sync::Arc;

use stockade_launch::Support;
use stockade_permissions::Isolation;
use stockade_policy::config::{Config, Entry};
use stockade_policy::denying::KnownAs;
use stockade_policy::server::ServerEntry;
use stockade_store::{FoundPlugin, Secrets};
use stockade_types::ExtensionKind;

use super::admission::{admit_addon, admit_plugin};
use super::inputs::Inputs;
use super::missing::withhold_missing;
use super::pause;
use super::snapshot::Catalog;
use crate::approval::AskLists;
use crate::backend::addon::{Addon, Launcher, supervise};
use crate::backend::console;
use crate::failure::{Reason, Withheld};
use crate::plugin::Plugin;
use crate::plugin::hooks::BrokenHook;
use crate::shared::Shared;

/// Makes these inputs the current ones in `shared`, and returns their catalog.
pub(super) fn build(
    shared: &Rc<Shared>,
    launcher: &Rc<dyn Launcher>,
    previous: &Catalog,
    inputs: Inputs,
) -> Catalog {
    let rules = Arc::new(inputs.rules);
    let previous_rules = shared.rules.replace(Arc::clone(&rules));
    let previous_project = shared.project.replace(inputs.project);
    shared.records.configure(&rules);

    // What was started under other settings may be confined or masked too little, so it is ended.
    let has_same_settings = previous_rules.has_same_launch_settings_as(&rules);
    let reusable_addons = if has_same_settings { &previous.addons[..] } else { &[] };
    let keeps_plugins = has_same_settings
        && previous_rules.confines_plugins() == rules.confines_plugins()
        // A plugin's table of tools is made with `tools.deny` and the project's file.
        && previous_rules.config.tools.deny == rules.config.tools.deny
        && previous_project.hides_the_same_as(&shared.project.borrow());
    let reusable_plugins = if keeps_plugins { &previous.hooks.plugins[..] } else { &[] };

    let mut catalog = Catalog { rules, is_provisional: inputs.is_settling, ..Catalog::default() };
    add_addons(&mut catalog, shared, launcher, reusable_addons, inputs.secrets.as_ref());
    pause::keep_nameless(&mut catalog, shared, &previous_rules.config, reusable_addons);
    if let Some(cut_off) = &inputs.cut_off_config {
        pause::pause_cut_off(&mut catalog, shared, cut_off);
    }
    for found in &inputs.plugins {
        add_plugin(&mut catalog, shared, found, reusable_plugins);
    }
    withhold_missing(&mut catalog, shared);
    if let Some(only) = &shared.only
        && catalog.withheld.is_empty()
        && catalog.addons.is_empty()
        && !inputs.plugins.iter().any(|found| found.name == *only)
    {
        catalog.withheld.push(withheld(ExtensionKind::Addon, only, Reason::NotInstalled));
    }
    if catalog.rules.config.console.is_configured() && shared.only.is_none() && !shared.is_trial() {
        catalog.console_tools = Some(Rc::new(console::tools(shared)));
    }
    if !shared.is_trial() {
        let mut lists =
            AskLists::new(&catalog.rules, &shared.project.borrow(), &previous.ask_lists);
        resolve_sources(&mut lists, shared, &catalog);
        catalog.ask_lists = Rc::new(lists);
    }
    catalog.reaches_local_ports = first_to_reach_local_ports(shared, &catalog);
    catalog
}

/// Works out now which extensions the patterns that name a source mean, so that a call need not.
fn resolve_sources(lists: &mut AskLists, shared: &Shared, catalog: &Catalog) {
    if !lists.names_sources() {
        return;
    }
    for addon in &catalog.addons {
        let launch = shared.mode.launch(&shared.user, &catalog.rules, &addon.entry);
        lists.resolve_sources(addon.name(), |all| launch.known_as(all));
    }
    for plugin in &catalog.hooks.plugins {
        let manifest = &plugin.installed.manifest;
        lists.resolve_sources(&manifest.name, |_| {
            KnownAs::of_plugin(&manifest.name, &manifest.version)
        });
    }
}

fn withheld(kind: ExtensionKind, name: &str, reason: Reason) -> Withheld {
    Withheld { kind, name: name.to_owned(), reason }
}

fn is_shown(shared: &Shared, name: &str) -> bool {
    shared.only.as_ref().is_none_or(|only| only == name)
}

/// The entries that this gateway is to serve, if the rules allow.
fn shown_entries<'c>(shared: &Shared, config: &'c Config) -> Vec<&'c Entry> {
    let entries = config.gateway.entries.iter();
    let Some(only) = &shared.only else {
        return entries.filter(|entry| !shared.user.is_hidden_here(config, entry)).collect();
    };
    Vec::from_iter(shared.user.entry_meant_by(config, only))
}

fn add_addons(
    catalog: &mut Catalog,
    shared: &Rc<Shared>,
    launcher: &Rc<dyn Launcher>,
    reusable: &[Rc<Addon>],
    secrets: Option<&Secrets>,
) {
    let rules = Arc::clone(&catalog.rules);
    for entry in shown_entries(shared, &rules.config) {
        let server = match admit_addon(shared, &rules, entry) {
            Ok(server) => server,
            Err(reason) => {
                catalog.is_provisional |= reason.is_passing();
                let previous = reusable.iter().find(|addon| *addon.name() == entry.name);
                let is_kept =
                    previous.is_some_and(|addon| pause::keep(catalog, shared, addon, &reason));
                if !is_kept {
                    catalog.withheld.push(withheld(ExtensionKind::Addon, &entry.name, reason));
                }
                continue;
            }
        };
        let timeouts = rules.config.gateway.timeouts_of(server);
        let secrets_version = secrets.map(|secrets| secrets.version_for(server));
        if let Some(addon) =
            reusable.iter().find(|addon| runs(addon, server, secrets_version.as_deref()))
        {
            addon.set_pause(None);
            addon.set_timeouts(timeouts);
            addon.refresh();
            catalog.addons.push(Rc::clone(addon));
        } else {
            let addon =
                Addon::new(shared, server.clone(), timeouts, secrets_version.unwrap_or_default());
            tokio::task::spawn_local(supervise(Rc::clone(&addon), Rc::clone(launcher)));
            catalog.addons.push(addon);
        }
    }
}

/// Whether an addon runs this entry with these secrets. Only the timeouts and `tools.ask` may
/// differ. Secrets that cannot be read are taken to be unchanged.
fn runs(addon: &Addon, entry: &ServerEntry, secrets_version: Option<&str>) -> bool {
    if addon.entry.name != entry.name {
        return false;
    }
    let mut entry = entry.clone();
    entry.timeouts = addon.entry.timeouts;
    entry.tools.ask.clone_from(&addon.entry.tools.ask);
    secrets_version.is_none_or(|version| addon.secrets_version == version) && *addon.entry == entry
}

fn add_plugin(
    catalog: &mut Catalog,
    shared: &Rc<Shared>,
    found: &FoundPlugin,
    reusable: &[Rc<Plugin>],
) {
    let installed = match admit_plugin(shared, &catalog.rules, found) {
        Ok(installed) => installed,
        Err(reason) => {
            let plugin = withheld(ExtensionKind::Plugin, &found.name, reason);
            if let Some((matcher, _)) = found.broken_blocking_hook() {
                catalog.hooks.broken.push(BrokenHook { matcher, plugin: plugin.clone() });
            }
            if is_shown(shared, &found.name) {
                catalog.withheld.push(plugin);
            }
            return;
        }
    };
    // An addon of the same name has the first claim to the tools' prefix.
    let offers_tools = is_shown(shared, &found.name)
        && shared.user.entry_meant_by(&catalog.rules.config, &found.name).is_none();
    let is_same = |plugin: &&Rc<Plugin>| {
        *plugin.installed == *installed && plugin.offers_tools == offers_tools
    };
    catalog.hooks.plugins.push(match reusable.iter().find(is_same) {
        Some(plugin) => Rc::clone(plugin),
        None => Plugin::new(shared, installed.clone(), offers_tools),
    });
}

fn first_to_reach_local_ports(shared: &Shared, catalog: &Catalog) -> Option<String> {
    let can_confine = Support::query(shared.user.max_landlock_abi).missing().is_none();
    let reaches = |isolation: Isolation| match isolation.permissions() {
        Some(permissions) if can_confine => permissions.network.reaches_private_addresses(),
        _ => true,
    };
    for addon in &catalog.addons {
        let is_local = !addon.entry.transport.is_remote();
        if is_local && reaches(catalog.rules.addon_isolation(&addon.entry)) {
            return Some(addon.name().to_string());
        }
    }
    for plugin in &catalog.hooks.plugins {
        if reaches(catalog.rules.plugin_isolation(&plugin.installed.manifest)) {
            return Some(plugin.name().to_string());
        }
    }
    None
}
