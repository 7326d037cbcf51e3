//! How two tables of one addon differ, in words for a person.

use std::path::Path;

use serde_json::{Value, json};
use stockade_permissions::secret::SecretGrant;
use stockade_redact::Redactor;
use stockade_store::Applied;

use super::TeamAddon;
use super::programs::as_requirement;
use crate::Source;
use crate::diff::{self, Change, flatten, part};

/// These keys have comparisons of their own, or change nothing that is installed.
const NOT_COMPARED: [&str; 6] =
    ["name", "definitions", "code", "private_registry", "runner", "allow_scripts"];
/// A table without one of these keys leaves it to the source or to this machine.
const OPTIONAL: [&str; 5] = ["version", "commit", "python", "interpreter", "files"];
/// The order in these lists means nothing, so they are compared item by item.
const SETS: [&str; 8] = [
    "labels",
    "capabilities.",
    "tools.",
    "secrets",
    "stored_secrets",
    "workspaces",
    "code_folders",
    "unset_env",
];

impl TeamAddon {
    /// What would change if this table took the place of `installed`.
    pub fn changes_from(&self, installed: &Self) -> Vec<Change> {
        let (new, mut old) = (self.comparable(), installed.comparable());
        if let Some(keys) = old.as_object_mut() {
            keys.retain(|key, _| !self.leaves_open(&new, key));
        }
        if self.is_met_by_any_version(installed) {
            old["source"] = new["source"].clone();
        }
        if self.is_met_by_program(installed) {
            old["command"] = new["command"].clone();
        }

        let mut changes = between(&old, &new);
        if self.needs_scripts() && !installed.needs_scripts() {
            changes.push(Change::new(part::WIRING, "allow_scripts", "false", "true"));
        }
        if !self.code.is_empty() {
            changes.extend(self.code.changes_from(&installed.code));
        }
        changes.extend(self.definition_changes(installed));
        changes
    }

    /// Whether a file with either table would install the same.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.changes_from(other).is_empty() && other.changes_from(self).is_empty()
    }

    /// Returns this table with what the user has added to the installed addon and that does not
    /// loosen it, such as a hidden tool. `earlier` is what a team's file brought the last time.
    pub fn with_own_settings_of(&self, installed: &Self, earlier: &Applied) -> Self {
        let mut addon = self.clone();
        addon.settings.keep_own(&installed.settings, earlier);
        if self.is_format_1 {
            addon.settings.keep_switches(&installed.settings);
        }
        addon
    }

    /// Whether this table accepts any value of a key. `table` is its comparable form.
    fn leaves_open(&self, table: &Value, key: &str) -> bool {
        match key {
            "capabilities" | "unconfined" => self.capabilities.is_none() && !self.unconfined,
            _ => OPTIONAL.contains(&key) && table[key].is_null(),
        }
    }

    /// Whether this table names `installed`'s package without a version, as one written by hand may.
    fn is_met_by_any_version(&self, installed: &Self) -> bool {
        let (Some(wanted), Some(found)) = (&self.source, &installed.source) else { return false };
        let version = found.strip_prefix(wanted).unwrap_or_default();
        (version.starts_with('@') || version.starts_with("=="))
            && matches!(Source::parse(wanted), Ok(Source::Package(_)))
    }

    /// The table without what differs between two ways to install the same thing.
    fn comparable(&self) -> Value {
        let mut addon = self.clone();
        if let Some(package) = addon.listed_package.take() {
            addon.source = Some(package.to_string());
            addon.version = None;
        }
        // A person may keep a variable's value in the secret store.
        addon.stored_secrets.retain(|secret| {
            !self.secrets.iter().any(|variable| *secret == SecretGrant::plain(variable))
        });
        let mut table = addon.to_portable();
        if let Some(keys) = table.as_object_mut() {
            keys.retain(|key, _| !NOT_COMPARED.contains(&key.as_str()));
            keys.insert("labels".to_owned(), json!(self.settings.labels.as_list()));
        }
        table
    }

    /// Whether `installed` runs the program of this name from PATH, as an install from this table
    /// would.
    fn is_met_by_program(&self, installed: &Self) -> bool {
        let (Some(wanted), Some(found)) = (&self.command, &installed.command) else { return false };
        let project = self.places.project.as_deref();
        let name = |path: &str| path.rsplit('/').next().map(str::to_owned);
        let is_absent = !Path::new(wanted).exists()
            && !project.is_some_and(|project| Path::new(wanted).starts_with(project));
        let has_other_name =
            matches!((&**wanted, &**found), ("python", "python3") | ("nodejs", "node"));
        (is_absent && name(wanted) == name(found))
            || has_other_name
            || as_requirement(wanted, project) == *found
    }

    fn definition_changes(&self, installed: &Self) -> Vec<Change> {
        let Some(new) = &self.definitions else { return Vec::new() };
        let Some(old) = &installed.definitions else {
            return vec![Change::new(part::DEFINITIONS, "all", "not pinned", "pinned")];
        };
        let pinned = || Some("pinned".to_owned());
        let change = |what, old, new| Change { part: part::DEFINITIONS, what, old, new };
        let mut changes = Vec::new();
        changes.extend(new.missing_from(old).into_iter().map(|what| change(what, None, pinned())));
        for what in new.changed_in(old) {
            changes.push(Change::new(part::DEFINITIONS, &what, "one wording", "another"));
        }
        changes.extend(old.missing_from(new).into_iter().map(|what| change(what, pinned(), None)));
        changes
    }
}

fn between(old: &Value, new: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    for change in diff::between(part::WIRING, &flatten("", old), &flatten("", new)) {
        if SETS.iter().any(|start| change.what.starts_with(start)) {
            changes.extend(item_by_item(change));
        } else {
            changes.push(change);
        }
    }
    for change in &mut changes {
        for value in [&mut change.old, &mut change.new].into_iter().flatten() {
            *value = Redactor::default().text(value).into_owned();
        }
        if let Some(grant) = change.what.strip_prefix("capabilities.") {
            change.what = grant.to_owned();
            change.part = part::GRANTS;
        } else if change.what.ends_with("secrets") || change.what == "unconfined" {
            change.part = part::GRANTS;
        } else if change.what.starts_with("tools.") || change.what.starts_with("labels") {
            change.part = part::RESTRICTIONS;
        }
    }
    let order = [part::WIRING, part::GRANTS, part::RESTRICTIONS];
    changes.sort_by_key(|change| order.iter().position(|part| *part == change.part));
    changes
}

/// Turns a change of a list into one for each item that comes or goes.
fn item_by_item(change: Change) -> Vec<Change> {
    let items = |side: &Option<String>| match side {
        Some(list) => serde_json::from_str::<Vec<Value>>(list).ok(),
        // Without `hosts` or `allow` there is no limit, which is not the same as an empty list.
        None if ["hosts", "allow", "read", "workspaces"]
            .iter()
            .any(|key| change.what.ends_with(key)) =>
        {
            None
        }
        None => Some(Vec::new()),
    };
    let (Some(old), Some(new)) = (items(&change.old), items(&change.new)) else {
        return vec![change];
    };
    if old.is_empty() && new.is_empty() {
        return vec![change];
    }
    let shown = |item: &Value| Some(item.as_str().map_or(json!(item).to_string(), str::to_owned));
    let mut changes = Vec::new();
    for item in new.iter().filter(|item| !old.contains(item)) {
        changes.push(Change { old: None, new: shown(item), ..change.clone() });
    }
    for item in old.iter().filter(|item| !new.contains(item)) {
        changes.push(Change { old: shown(item), new: None, ..change.clone() });
    }
    changes
}
