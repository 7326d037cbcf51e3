//! Which addons and plugins are served, and why the others are not.

use std::fmt;
use std::path::Path;
use std::rc::Rc;

use serde::Serialize;
use stockade_diagnostics::explain;
use stockade_launch::{PluginLaunch, Support};
use stockade_permissions::Isolation;
use stockade_policy::config::Entry;
use stockade_policy::hiding::{PROJECT_FILE, Project};
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;
use stockade_store::{FoundPlugin, file};

use crate::addon::{Addon, Stop};
use crate::locked;
use crate::plugin::Plugin;
use crate::plugin::hooks::Hooks;
use crate::shared::{Shared, launch};
use crate::table::ToolTable;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Withheld {
    /// `addon` or `plugin`.
    pub kind: &'static str,
    pub addon: String,
    /// Continues a sentence that starts with the addon's name.
    pub reason: String,
    /// False where the user chose it, as by disabling the addon.
    #[serde(skip)]
    pub is_fault: bool,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}` {}", self.kind, self.addon, self.reason)
    }
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) addons: Vec<Rc<Addon>>,
    pub(crate) hooks: Hooks,
    /// The console's tools, once one is configured.
    pub(crate) locked: Option<Rc<ToolTable>>,
    pub(crate) withheld: Vec<Withheld>,
    /// An extension here that could reach a port on this machine.
    pub(crate) networked: Option<String>,
    /// Set while the rules cannot be read, when nothing is served.
    pub(crate) outage: Option<String>,
}

impl Catalog {
    /// Follows a change of the rules. An addon whose approval is unchanged keeps running.
    pub(crate) fn update(
        &mut self,
        shared: &Rc<Shared>,
        rules: Rules,
        plugins: Vec<FoundPlugin>,
        project: Project,
        only: Option<&str>,
    ) {
        let mut next = Self::default();
        let same_project = shared.project.replace(project) == *shared.project.borrow();
        let same_policy = shared.rules.borrow().launches_like(&rules);
        let uses_secrets = rules.config.servers().any(|server| !server.secrets.is_empty());
        // If the file cannot be read, the launch says so.
        let secrets =
            uses_secrets.then(|| shared.user.store.secrets().ok()).flatten().unwrap_or_default();
        let entries = rules.config.gateway.entries.iter();
        for entry in entries.filter(|entry| only.is_none_or(|only| only == entry.name)) {
            match admit(shared, &rules, entry) {
                Ok(server) => {
                    let deadlines = rules.config.gateway.deadlines(server);
                    let stamp = secrets.stamp(server);
                    let is_same = |addon: &Rc<Addon>| {
                        let mut retimed = server.clone();
                        retimed.timeouts = addon.server.timeouts;
                        *addon.server == retimed && addon.secrets_stamp == stamp
                    };
                    let addon = match self.addons.iter().position(is_same) {
                        Some(at) if same_policy => self.addons.swap_remove(at),
                        _ => Addon::new(shared, server.clone(), deadlines, stamp),
                    };
                    addon.retime(deadlines);
                    next.addons.push(addon);
                }
                Err(withheld) => next.withheld.push(withheld),
            }
        }
        for found in &plugins {
            let is_shown = only.is_none_or(|only| only == found.name);
            match admit_plugin(shared, &rules, found, &mut next.hooks) {
                Ok(plugin) => {
                    let offers_tools = is_shown && rules.config.entry(&found.name).is_none();
                    let is_same = |old: &Rc<Plugin>| {
                        same_project && *old.found == *plugin && old.offers_tools == offers_tools
                    };
                    next.hooks.plugins.push(match self.hooks.plugins.iter().position(is_same) {
                        Some(at) => self.hooks.plugins.swap_remove(at),
                        None => Plugin::new(shared, plugin.clone(), offers_tools),
                    });
                }
                Err(withheld) => next.withheld.extend(is_shown.then_some(withheld)),
            }
        }
        let is_known = |only: &str| {
            rules.config.entry(only).is_some() || plugins.iter().any(|found| found.name == only)
        };
        if let Some(only) = only.filter(|only| !is_known(only)) {
            let reason = "is not installed (see `stockade addon list`)".to_owned();
            next.withheld.push(Withheld {
                kind: "addon",
                addon: only.to_owned(),
                reason,
                is_fault: true,
            });
        }
        next.networked = networked(shared, &rules, &next);
        let offers_console =
            rules.config.console.is_configured() && only.is_none() && shared.keeps_records;
        next.locked = offers_console.then(|| locked::table(shared));
        shared.set_rules(rules);
        next.addons.iter().for_each(|addon| addon.reconsider());
        self.replace_with(next, shared);
    }

    pub(crate) fn shut(&mut self, shared: &Shared, why: String) {
        self.replace_with(Self { outage: Some(why), ..Self::default() }, shared);
    }

    fn replace_with(&mut self, next: Self, shared: &Shared) {
        for addon in &self.addons {
            let withheld = next.withheld.iter().find(|withheld| withheld.addon == addon.name());
            let why = withheld.map_or("was changed or removed during the call", |w| &w.reason);
            addon.retire(Stop::AtOnce, why);
        }
        self.hooks.plugins.iter().for_each(|plugin| plugin.retire());
        *self = next;
        shared.lists_changed.notify_one();
    }
}

fn networked(shared: &Shared, rules: &Rules, catalog: &Catalog) -> Option<String> {
    let can_confine = Support::query(shared.user.landlock_abi_at_most).missing().is_none();
    let reaches = |isolation: Isolation| {
        !can_confine
            || isolation.permissions().is_none_or(|p| p.network.reaches_private_addresses())
    };
    let addons = catalog.addons.iter().map(|addon| &*addon.server);
    let addons = addons.filter(|s| !s.transport.is_remote() && reaches(rules.addon_isolation(s)));
    let plugins =
        catalog.hooks.plugins.iter().filter(|p| reaches(rules.plugin_isolation(&p.found.manifest)));
    addons.map(|s| s.name.to_string()).chain(plugins.map(|p| p.name().to_owned())).next()
}

fn admit<'e>(
    shared: &Shared,
    rules: &Rules,
    entry: &'e Entry,
) -> Result<&'e ServerEntry, Withheld> {
    let (name, user) = (&entry.name, &shared.user);
    let withheld = |is_fault, reason: String| Withheld {
        kind: "addon",
        addon: name.clone(),
        reason,
        is_fault,
    };
    let server = entry.server.as_ref().map_err(|problem| {
        let mistake = problem.as_warning_in(user.store.config_file().display());
        withheld(true, format!("has a mistake in its entry: {mistake}"))
    })?;
    let is_here = |folder: &String| {
        user.directory.starts_with(file::resolve(&user.expand_path(folder, Path::new("/nowhere"))))
    };
    if !server.enabled {
        Err(withheld(false, format!("is disabled (run `stockade addon enable {name}`)")))
    } else if !shared.project.borrow().addons.admits(&[name]) {
        Err(withheld(false, format!("is hidden by the project's {PROJECT_FILE}")))
    } else if !rules.config.gateway.enabled {
        let fix = "run `stockade config set gateway.enabled true`";
        Err(withheld(true, format!("is not served while the gateway is off ({fix})")))
    } else if server.workspaces.as_ref().is_some_and(|folders| !folders.iter().any(is_here)) {
        Err(withheld(false, "is served only in its own `workspaces`".to_owned()))
    } else if let Some(Err(error)) =
        server.uses_workspace().then(|| stockade_launch::check_workspace(user))
    {
        Err(withheld(true, format!("is withheld: {}", explain(&error))))
    } else if let Err(error) = launch(user, rules, server, &shared.standing).admit() {
        Err(withheld(true, format!("is withheld: {}", explain(&error))))
    } else {
        Ok(server)
    }
}

/// Notes in `hooks` a guard that the user wants and that cannot run.
fn admit_plugin<'f>(
    shared: &Shared,
    rules: &Rules,
    found: &'f FoundPlugin,
    hooks: &mut Hooks,
) -> Result<&'f stockade_store::Plugin, Withheld> {
    let name = &found.name;
    let withheld =
        |is_fault, reason| Withheld { kind: "plugin", addon: name.clone(), reason, is_fault };
    if found.is_disabled() {
        return Err(withheld(false, format!("is disabled (run `stockade plugin enable {name}`)")));
    }
    let broken = found.broken_guard();
    hooks
        .broken_guards
        .extend(broken.map(|(calls, why)| (calls, withheld(true, why.to_string()).to_string())));
    let plugin = found.approved().map_err(|reason| withheld(true, reason.to_string()))?;
    match (PluginLaunch { user: &shared.user, rules, plugin }).admit() {
        Err(refusal @ stockade_launch::Error::Refused(_)) => {
            Err(withheld(true, format!("is withheld: {}", explain(&refusal))))
        }
        // Any other obstacle fails each run, which for a guard blocks the call.
        _ => Ok(plugin),
    }
}
