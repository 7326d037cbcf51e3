//! Which addons are served, and why the others are not.

use std::fmt;
use std::path::Path;
use std::rc::Rc;

use serde::Serialize;
use stockade_policy::config::Entry;
use stockade_policy::rules::Rules;
use stockade_policy::server::Server;
use stockade_policy::{Hint, explain};
use stockade_store::file;

use crate::addon::{Addon, Stop};
use crate::shared::{Shared, launch};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Withheld {
    pub addon: String,
    /// Continues a sentence that starts with the addon's name.
    pub reason: String,
    /// False where the user chose it, as by disabling the addon.
    #[serde(skip)]
    pub is_fault: bool,
}

impl fmt::Display for Withheld {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "addon `{}` {}", self.addon, self.reason)
    }
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) addons: Vec<Rc<Addon>>,
    pub(crate) withheld: Vec<Withheld>,
    /// Set while the rules cannot be read, when nothing is served.
    pub(crate) outage: Option<String>,
}

impl Catalog {
    /// Follows a change of the rules. An addon whose approval is unchanged keeps running.
    pub(crate) fn update(&mut self, shared: &Rc<Shared>, rules: Rules, only: Option<&str>) {
        let mut next = Self::default();
        let same_policy = shared.rules.borrow().launches_like(&rules);
        let entries = rules.config.gateway.entries.iter();
        for entry in entries.filter(|entry| only.is_none_or(|only| only == entry.name)) {
            match admit(shared, &rules, entry) {
                Ok(server) => {
                    let deadlines = rules.config.gateway.deadlines(server);
                    let is_same = |addon: &Rc<Addon>| {
                        let mut retimed = server.clone();
                        retimed.wiring.timeouts = addon.server.wiring.timeouts;
                        *addon.server == retimed
                    };
                    let addon = match self.addons.iter().position(is_same) {
                        Some(at) if same_policy => self.addons.swap_remove(at),
                        _ => Addon::new(shared, server.clone(), deadlines),
                    };
                    addon.retime(deadlines);
                    next.addons.push(addon);
                }
                Err(withheld) => next.withheld.push(withheld),
            }
        }
        if let Some(only) = only.filter(|only| rules.config.entry(only).is_none()) {
            let reason = "is not installed (see `stockade addon list`)".to_owned();
            next.withheld.push(Withheld { addon: only.to_owned(), reason, is_fault: true });
        }
        shared.set_rules(rules);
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
        *self = next;
        shared.tools_changed.notify_one();
    }
}

fn admit<'e>(shared: &Shared, rules: &Rules, entry: &'e Entry) -> Result<&'e Server, Withheld> {
    let (name, host) = (&entry.name, &shared.host);
    let withheld = |is_fault, reason: String| Withheld { addon: name.clone(), reason, is_fault };
    let server = entry.server.as_ref().map_err(|problem| {
        let hint = problem.hint().map(|hint| format!(" ({hint})")).unwrap_or_default();
        let mistake = problem.in_file(host.store.config_file().display());
        withheld(true, format!("has a mistake in its entry: {mistake}{hint}"))
    })?;
    let is_here = |folder: &String| {
        host.directory.starts_with(file::resolve(&host.expand_path(folder, Path::new("/nowhere"))))
    };
    if !server.enabled {
        Err(withheld(false, format!("is disabled (run `stockade addon enable {name}`)")))
    } else if !rules.config.gateway.enabled {
        let fix = "run `stockade config set gateway.enabled true`";
        Err(withheld(true, format!("is not served while the gateway is off ({fix})")))
    } else if server.workspaces.as_ref().is_some_and(|folders| !folders.iter().any(is_here)) {
        Err(withheld(false, "is served only in its own `workspaces`".to_owned()))
    } else if let Some(Err(error)) = server.uses_workspace().then(|| host.workspace()) {
        Err(withheld(true, format!("is withheld: {}", explain(&error))))
    } else if let Err(error) = launch(host, rules, server, &shared.standing).admit() {
        Err(withheld(true, format!("is withheld: {}", explain(&error))))
    } else {
        Ok(server)
    }
}
