//! Sorts clients' entries into the entries that move and the entries that stay.

use serde_json::{Map, Value};
use stockade_launch::UserContext;
use stockade_manifest::registry::Registry;
use stockade_policy::config::Config;
use stockade_types::slug;

use super::container::check_not_container;
use super::moves::Group;
use super::naming::free_name;
use super::read::read_recipe;
use super::recipe::Recipe;
use super::{Move, Unmovable};
use crate::entry::STOCKADE;
use crate::{ClientEntry, Error, layers, server_lists};

/// The keys with which clients hide some of a server's tools.
const TOOL_FILTER_KEYS: &[&str] =
    &["includeTools", "excludeTools", "enabled_tools", "disabled_tools", "disabledTools", "tools"];

#[derive(Default)]
pub struct Plan {
    pub moves: Vec<Move>,
    pub stays: Vec<Stay>,
}

/// An entry that is left as it is.
pub struct Stay {
    pub entry: ClientEntry,
    pub reason: Unmovable,
}

/// An entry that will be merged into the shared entry of its list.
struct Merged {
    entry: ClientEntry,
    /// The variables that the shared entry takes over.
    variables: Map<String, Value>,
}

impl Plan {
    pub fn make(
        user: &UserContext,
        config: &Config,
        registry: &Registry,
        entries: Vec<ClientEntry>,
    ) -> Result<Self, Error> {
        let mut imported = user.store.imported()?;
        imported.retain(|addon, _| config.entry(addon).is_some());
        let mut taken_names: Vec<_> =
            config.gateway.entries.iter().map(|entry| entry.name.clone()).collect();
        taken_names.extend(user.store.approvals()?.keys().map(|plugin| slug(plugin)));

        let mut groups: Vec<Group> = Vec::new();
        let mut stays = Vec::new();
        for entry in entries {
            let recipe = match read_if_movable(user, registry, &entry) {
                Ok(recipe) => recipe,
                Err(reason) => {
                    stays.push(Stay { entry, reason });
                    continue;
                }
            };
            let identity = recipe.identity(entry.project.as_deref());
            if let Some(group) = groups.iter_mut().find(|group| group.identity == identity) {
                group.entries.push(entry);
                continue;
            }

            let identity_text = identity.to_string();
            let installed = imported.iter().find(|(_, recorded)| **recorded == identity_text);
            let installed = installed.and_then(|(addon, _)| addon.parse().ok());
            let is_installed = installed.is_some();
            let addon = installed.unwrap_or_else(|| free_name(user, &entry, &taken_names));
            taken_names.push(addon.to_string());
            groups.push(Group { addon, entries: vec![entry], recipe, identity, is_installed });
        }

        let mut moves = Vec::new();
        for group in groups {
            match Move::plan(user, config, registry, group) {
                Ok(planned) => moves.push(planned),
                Err((entries, reason)) => {
                    for entry in entries {
                        stays.push(Stay { entry, reason: reason.clone() });
                    }
                }
            }
        }
        Ok(Self { moves, stays })
    }

    /// Turns each entry into a [`Stay`] if the entry would lose a setting in the shared entry.
    pub fn prepare_to_merge(&mut self, user: &UserContext) {
        // An entry that has the shared entry's name moves first, to free that name.
        self.moves
            .sort_by_key(|planned| planned.entries.iter().all(|entry| entry.name != STOCKADE));

        let mut merged: Vec<Merged> = Vec::new();
        for planned in &mut self.moves {
            for entry in std::mem::take(&mut planned.entries) {
                let variables = planned.variables_left_in(&entry);
                let obstacle = tool_filter_key(&entry)
                    .or_else(|| conflicting_variable(&entry, &variables, &merged));
                if let Some(key) = obstacle {
                    self.stays.push(Stay { entry, reason: Unmovable::CannotMerge { key } });
                } else if let Some(file) = layers::merged_with(user, &entry, true) {
                    let reason = Unmovable::MergedByClient { file: user.abbreviate(&file) };
                    self.stays.push(Stay { entry, reason });
                } else {
                    merged.push(Merged { entry: entry.clone(), variables });
                    planned.entries.push(entry);
                }
            }
        }
        self.moves.retain(|planned| !planned.entries.is_empty());
    }
}

fn read_if_movable(
    user: &UserContext,
    registry: &Registry,
    entry: &ClientEntry,
) -> Result<Recipe, Unmovable> {
    if entry.runs_stockade() {
        return Err(Unmovable::AlreadyImported);
    }
    if server_lists::is_foreign(entry.file.client, &entry.list) {
        return Err(Unmovable::Misplaced { key: entry.list.concat() });
    }
    if entry.is_disabled() {
        return Err(Unmovable::Disabled);
    }
    if let Some(project) = &entry.project
        && !project.is_dir()
    {
        return Err(Unmovable::ProjectGone { project: user.abbreviate(project) });
    }
    if let Some(file) = layers::merged_with(user, entry, false) {
        return Err(Unmovable::MergedByClient { file: user.abbreviate(&file) });
    }
    let recipe = read_recipe(user, entry)?;
    if let Some(local) = recipe.local() {
        check_not_container(&local.words, registry)?;
    }
    Ok(recipe)
}

/// Returns the key with which an entry filters its tools. An empty list and `["*"]` filter nothing.
fn tool_filter_key(entry: &ClientEntry) -> Option<String> {
    let key = TOOL_FILTER_KEYS.iter().find(|key| {
        let first_tool = entry.value[key].as_array().and_then(|tools| tools.first());
        first_tool.is_some_and(|tool| tool != "*")
    })?;
    Some((*key).to_owned())
}

/// Returns a variable to which an entry of the same list has given another value.
fn conflicting_variable(
    entry: &ClientEntry,
    variables: &Map<String, Value>,
    merged: &[Merged],
) -> Option<String> {
    for other in merged {
        if other.entry.file != entry.file || other.entry.list != entry.list {
            continue;
        }
        for (name, other_value) in &other.variables {
            if variables.get(name).is_some_and(|value| value != other_value) {
                return Some(name.clone());
            }
        }
    }
    None
}
