//! Every `tools.ask` that is in force. The lists add up.

use std::collections::BTreeMap;

use stockade_policy::asking::AskList;
use stockade_policy::denying::KnownAs;
use stockade_policy::hiding::{PROJECT_FILE, Project};
use stockade_policy::rules::Rules;

use super::reason::Reason;
use crate::table::Definition;

/// Has no empty list, so it costs a call nothing where nothing is asked.
#[derive(Clone, Default)]
pub(crate) struct AskLists {
    /// Each with the place where it is written.
    for_all: Vec<(String, AskList)>,
    by_addon: BTreeMap<String, AskList>,
    /// The lists that name a source, as they hold for each extension.
    by_source: BTreeMap<String, Vec<(String, AskList)>>,
}

impl AskLists {
    pub(crate) fn new(rules: &Rules, project: &Project, previous: &Self) -> Self {
        let mut lists = Self::default();
        for org in &rules.org_policies {
            lists.add_for_all(&format!("the policy of {}", org.owner), &org.tools.ask);
        }
        lists.add_for_all("config.toml", &rules.config.tools.ask);
        lists.add_for_all(PROJECT_FILE, &project.tools.ask);

        // An addon whose entry has a mistake is only paused, and its open calls go on.
        if rules.config.gateway.entries.iter().any(|entry| entry.server.is_err()) {
            lists.by_addon.clone_from(&previous.by_addon);
        }
        for server in rules.config.servers() {
            lists.by_addon.remove(server.name.as_str());
            if !server.tools.ask.is_empty() {
                lists.by_addon.insert(server.name.to_string(), server.tools.ask.clone());
            }
        }
        lists
    }

    fn add_for_all(&mut self, place: &str, list: &AskList) {
        if !list.is_empty() {
            self.for_all.push((place.to_owned(), list.clone()));
        }
    }

    pub(crate) fn names_sources(&self) -> bool {
        let mut all = self.for_all.iter().map(|(_, list)| list).chain(self.by_addon.values());
        all.any(|list| list.sources().next().is_some())
    }

    pub(crate) fn resolve_sources(
        &mut self,
        owner: &str,
        known_as: impl FnOnce(&[&AskList]) -> KnownAs,
    ) {
        let known = known_as(&self.of_owner(owner).map(|(_, list)| list).collect::<Vec<_>>());
        let resolve = |(place, list): (&str, &AskList)| {
            (place.to_owned(), list.for_sources(|source| known.is_from(source)))
        };
        let resolved = self.of_owner(owner).map(resolve).collect();
        self.by_source.insert(owner.to_owned(), resolved);
    }

    fn of_owner(&self, owner: &str) -> impl Iterator<Item = (&str, &AskList)> {
        let of_entry = self.by_addon.get(owner).map(|list| ("its entry", list));
        let placed = self.by_source.get(owner).unwrap_or(&self.for_all);
        placed.iter().map(|(place, list)| (place.as_str(), list)).chain(of_entry)
    }

    pub(crate) fn reason_for(&self, tool: &Definition) -> Option<Reason> {
        self.of_owner(tool.id.owner()).find_map(|(place, list)| {
            let pattern = list.find(&tool.names(), || tool.annotations().is_destructive)?;
            Some(Reason::ToolsAsk { pattern: pattern.to_string(), place: place.to_owned() })
        })
    }
}
