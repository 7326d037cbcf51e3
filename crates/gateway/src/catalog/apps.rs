//! Finds the addon that a page means. A page knows its addon's own names and addresses, and its
//! requests do not say which page they come from. So a name counts only if one addon alone has it.

use std::rc::Rc;

use stockade_mcp::{names, uri};

use super::snapshot::{Catalog, ListedAddon};
use crate::table::Definition;

/// What a page's name for a tool stands for.
pub(crate) enum OwnName {
    Unknown,
    Tool(ListedAddon, Rc<Definition>),
    /// These addons all have a tool of that name.
    Ambiguous(Vec<String>),
}

impl Catalog {
    /// The addons whose tools are known to belong to an app. This starts nothing.
    pub(crate) fn addons_with_apps(&self) -> Vec<ListedAddon> {
        let mut addons = Vec::new();
        for addon in &self.addons {
            if let Some(served) = addon.served().filter(|served| served.tools.has_an_app) {
                addons.push(ListedAddon { addon: Rc::clone(addon), served });
            }
        }
        addons
    }

    /// `with_apps` is [`Self::addons_with_apps`].
    pub(crate) fn tool_for_page(&self, with_apps: &[ListedAddon], name: &str) -> OwnName {
        let addons = self.addons.iter().map(|addon| addon.served_name().as_str());
        let plugins = self.hooks.plugins.iter().map(|plugin| plugin.name().as_str());
        let withheld = self.withheld.iter().map(|withheld| self.served_name_of(withheld));
        if addons.chain(plugins).chain(withheld).any(|owner| names::may_belong_to(owner, name))
            || self.console_tools.as_ref().is_some_and(|tools| tools.get(name).is_some())
        {
            return OwnName::Unknown;
        }
        // A hidden tool counts too. Otherwise hiding it would send its page's calls to another addon.
        let has_name = |listed: &&ListedAddon| {
            let tools = &listed.served.tools;
            tools.by_own_name(name).is_some() || tools.hides_own_name(name)
        };
        match with_apps.iter().filter(has_name).collect::<Vec<_>>()[..] {
            [] => OwnName::Unknown,
            [owner] => match owner.served.tools.by_own_name(name) {
                Some(tool) if !tool.app.is_hidden_from_pages => {
                    OwnName::Tool(owner.clone(), Rc::clone(tool))
                }
                _ => OwnName::Unknown,
            },
            ref owners => OwnName::Ambiguous(
                owners.iter().map(|one| one.addon.served_name().to_string()).collect(),
            ),
        }
    }

    /// The addons that have a tool whose page is at this address of their own.
    pub(crate) fn linking_to(&self, address: &str) -> Vec<ListedAddon> {
        self.with_a_page(|page| page == address)
    }

    /// The addons that may have this `ui://` address, which no tool links to and no addon lists:
    /// those that have a page under the same authority, or else all that have a page.
    pub(crate) fn possible_owners_of_page(&self, address: &str) -> Vec<ListedAddon> {
        let Some(authority) = uri::authority_of_page(address) else { return Vec::new() };
        let near = self.with_a_page(|page| uri::authority_of_page(page) == Some(authority));
        if near.is_empty() { self.with_a_page(|_| true) } else { near }
    }

    fn with_a_page(&self, matches: impl Fn(&str) -> bool) -> Vec<ListedAddon> {
        let mut addons = self.addons_with_apps();
        addons.retain(|listed| {
            let mut pages = listed.served.tools.served.iter().flat_map(|tool| &tool.app.pages);
            pages.any(|page| matches(page))
        });
        addons
    }
}
