//! The extensions that one set of rules serves, and why it does not serve the others.

use std::rc::Rc;
use std::sync::Arc;

use stockade_mcp::uri;
use stockade_policy::config::Entry;
use stockade_policy::rules::Rules;

use crate::approval::AskLists;
use crate::backend::addon::{Addon, Served};
use crate::failure::{Outage, Withheld};
use crate::plugin::hooks::Hooks;
use crate::table::Table;

#[derive(Clone, Default)]
pub(crate) struct Catalog {
    pub(crate) rules: Arc<Rules>,
    pub(crate) addons: Vec<Rc<Addon>>,
    /// The plugins, with their hooks.
    pub(crate) hooks: Hooks,
    pub(crate) ask_lists: Rc<AskLists>,
    /// The console's tools, once a console is configured.
    pub(crate) console_tools: Option<Rc<Table>>,
    pub(crate) withheld: Vec<Withheld>,
    /// The name of an extension here that could reach a port on this machine.
    pub(crate) reaches_local_ports: Option<String>,
    /// Why no new call is taken.
    pub(crate) outage: Option<Outage>,
    pub(crate) has_paused_addon: bool,
    /// Whether the rules have to be read again even if no file changes.
    pub(super) is_provisional: bool,
}

/// An addon whose offer is known.
#[derive(Clone)]
pub(crate) struct ListedAddon {
    pub(crate) addon: Rc<Addon>,
    pub(crate) served: Rc<Served>,
}

impl Catalog {
    /// The addons whose offers are known now. Those with no saved offer are started and asked.
    pub(crate) fn listed_addons(&self) -> Vec<ListedAddon> {
        self.addons.iter().filter_map(listed).collect()
    }

    pub(crate) fn addons_with(&self, capability: &str) -> Vec<ListedAddon> {
        let mut addons = self.listed_addons();
        addons.retain(|listed| listed.served.has(capability));
        addons
    }

    /// The tools that are known now, by their owners.
    pub(crate) fn tool_tables(&self) -> Vec<Rc<Table>> {
        self.tool_tables_of(|_| true)
    }

    /// Of the addons, only those whose served names are wanted are looked at, and so perhaps started.
    pub(crate) fn tool_tables_of(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<Rc<Table>> {
        let addons = self.addons.iter().filter(|addon| is_wanted(addon.served_name()));
        let of_addons = addons.filter_map(listed).map(|listed| Rc::clone(&listed.served.tools));
        let of_plugins = self.hooks.plugins.iter().map(|plugin| Rc::clone(&plugin.tools));
        of_addons.chain(of_plugins).chain(self.console_tools.clone()).collect()
    }

    /// The name that clients would know a withheld extension by.
    pub(crate) fn served_name_of<'a>(&'a self, withheld: &'a Withheld) -> &'a str {
        self.rules.config.entry(&withheld.name).map_or(&withheld.name, Entry::served_name)
    }

    /// What goes before the addresses of this addon's resources. `None` if no other addon has
    /// resources, so that addresses pass unchanged.
    pub(crate) fn uri_prefix(&self, addon: &Addon) -> Option<Rc<str>> {
        let has_resources = |other: &Addon| other.served().is_some_and(|one| one.has("resources"));
        let mut others = self.addons.iter().filter(|other| other.name() != addon.name());
        others.any(|other| has_resources(other)).then(|| uri::prefix(addon.served_name()).into())
    }
}

fn listed(addon: &Rc<Addon>) -> Option<ListedAddon> {
    let served = Rc::clone(addon.request_listing().served()?);
    Some(ListedAddon { addon: Rc::clone(addon), served })
}
