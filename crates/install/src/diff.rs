//! What differs between two states of an addon, for a person to read.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::Serialize;
use serde_json::Value;
use stockade_launch::UserContext;
use stockade_policy::offer::{ItemKind, Offer};
use stockade_policy::server::ServerEntry;
use stockade_redact::{Redactor, is_secret_name, secrets_in_arguments};

use crate::lockfile::install_folder;
use crate::{Error, Lockfile, Resolution};

/// The values of [`Change::part`], which users see as headings and in JSON.
pub mod part {
    pub const VERSION: &str = "version";
    /// Every field of an entry besides its version and its grants.
    pub const WIRING: &str = "wiring";
    pub const GRANTS: &str = "grants";
    /// What an entry hides, asks about and labels.
    pub const RESTRICTIONS: &str = "restrictions";
    /// Tools, prompts and instructions of which only the hashes are known.
    pub const DEFINITIONS: &str = "definitions";
    pub const DEPENDENCIES: &str = "dependencies";
    pub const PRICE: &str = "price";
    pub const TOOLS: &str = "tools";
    pub const PROMPTS: &str = "prompts";
    pub const INSTRUCTIONS: &str = "instructions";
    pub const CODE: &str = "code";
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Change {
    /// One of the constants in [`part`].
    pub part: &'static str,
    /// The name of the changed item, or the dotted path of the changed field.
    pub what: String,
    /// `None` for an item that was added.
    pub old: Option<String>,
    /// `None` for an item that was removed.
    pub new: Option<String>,
}

impl Change {
    pub fn new(
        part: &'static str,
        what: &str,
        old: impl Into<String>,
        new: impl Into<String>,
    ) -> Self {
        Self { part, what: what.to_owned(), old: Some(old.into()), new: Some(new.into()) }
    }

    /// Whether this changes a tool, a prompt or the instructions.
    pub fn is_of_definition(&self) -> bool {
        [part::TOOLS, part::PROMPTS, part::INSTRUCTIONS].contains(&self.part)
    }
}

/// Values as text, by name or by dotted path.
type Fields = BTreeMap<String, String>;

/// Compares the versions, entries, grants and dependencies of two installs.
pub fn of_installs(
    user: &UserContext,
    old: &ServerEntry,
    new: &ServerEntry,
) -> Result<Vec<Change>, Error> {
    let old_content = content_without_install_folder(user, old);
    let new_content = content_without_install_folder(user, new);
    let mut changes = of_approved_content(&old_content, &new_content);

    changes.extend(between(part::WIRING, &how_resolved(user, old)?, &how_resolved(user, new)?));

    let old_labels = old.labels.as_list();
    for label in new.labels.as_list().into_iter().filter(|label| !old_labels.contains(label)) {
        let what = "labels".to_owned();
        changes.push(Change { part: part::RESTRICTIONS, what, old: None, new: Some(label) });
    }

    let old_versions = dependency_versions(user, old)?;
    let new_versions = dependency_versions(user, new)?;
    changes.extend(between(part::DEPENDENCIES, &old_versions, &new_versions));
    Ok(changes)
}

/// What a lock records about where its packages came from.
fn how_resolved(user: &UserContext, server: &ServerEntry) -> Result<Fields, Error> {
    let Resolution { with, python, registry, .. } =
        Lockfile::of(user, server)?.unwrap_or_default().resolution;
    let with = (!with.is_empty()).then(|| with.join(", "));
    let fields = [("with", with), ("python", python), ("package registry", registry)];
    Ok(fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?))).collect())
}

/// Compares two offers. An added item is shown whole, because all its words reach the model.
pub fn of_offers(old: &Offer, new: &Offer) -> Vec<Change> {
    let mut changes = within_era(old.nearest_to(new.era()), new);
    if let Some(other) = new.in_other_era() {
        let mut further = within_era(old.nearest_to(other.era()), other);
        // Most changes are made in both eras, and are shown once.
        let shown: HashSet<_> = changes.iter().collect();
        further.retain(|change| !shown.contains(change));
        changes.extend(further);
    }
    changes
}

fn within_era(old: &Offer, new: &Offer) -> Vec<Change> {
    let same = new.same_items_as(old);
    let old = &old.filtered(|item| !same.contains(&item.id()));
    let new = &new.filtered(|item| !same.contains(&item.id()));
    let kinds = [
        (ItemKind::Tool, part::TOOLS),
        (ItemKind::Prompt, part::PROMPTS),
        (ItemKind::Instructions, part::INSTRUCTIONS),
    ];
    let mut changes = Vec::new();
    for (kind, part) in kinds {
        changes.extend(between(part, &offer_fields(old, kind), &offer_fields(new, kind)));
    }
    // One line is enough for a removed item, so the lines for its fields are dropped.
    changes.dedup_by(|field, item| {
        let are_removed = item.new.is_none() && field.new.is_none();
        are_removed && field.what.starts_with(&format!("{}.", item.what))
    });
    changes
}

pub(crate) fn between(part: &'static str, old: &Fields, new: &Fields) -> Vec<Change> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    names
        .into_iter()
        .filter(|name| old.get(*name) != new.get(*name))
        .map(|name| Change {
            part,
            what: name.clone(),
            old: old.get(name).cloned(),
            new: new.get(name).cloned(),
        })
        .collect()
}

/// Compares two values of [`ServerEntry::approved_content`], and masks the secrets in them.
pub(crate) fn of_approved_content(old: &Value, new: &Value) -> Vec<Change> {
    let old = flatten("", old);
    let new = flatten("", new);
    let mut changes = between(part::WIRING, &old, &new);
    for change in &mut changes {
        mask_secrets(change);
        assign_part(change);
    }

    // Every `[capabilities]` table has this field.
    let has_capabilities = |fields: &Fields| fields.contains_key("capabilities.network");
    if has_capabilities(&old) && !has_capabilities(&new) {
        let unconfined = "no [capabilities]: NOT SANDBOXED by default";
        changes.push(Change::new(part::GRANTS, "sandbox", "confined", unconfined));
    }
    let order = [part::VERSION, part::WIRING, part::GRANTS];
    changes.sort_by_key(|change| order.iter().position(|part| *part == change.part));
    changes
}

fn mask_secrets(change: &mut Change) {
    let is_variable_or_header =
        change.what.starts_with("env.") || change.what.starts_with("headers.");
    let name = change.what.rsplit('.').next().unwrap_or_default();
    let is_secret = is_variable_or_header && is_secret_name(name);
    for value in [&mut change.old, &mut change.new].into_iter().flatten() {
        *value = if is_secret {
            "(hidden)".to_owned()
        } else if change.what == "args" {
            mask_arguments(value)
        } else {
            Redactor::default().text(value).into_owned()
        };
    }
}

/// Masks a JSON list of arguments, in which a flag's name may tell that a secret follows.
fn mask_arguments(list: &str) -> String {
    let args: Vec<String> = serde_json::from_str(list).unwrap_or_default();
    let mut redactor = Redactor::default();
    for secret in secrets_in_arguments(&args) {
        redactor.add_known(secret);
    }
    redactor.text(list).into_owned()
}

/// Moves a change of the version or of a grant out of [`part::WIRING`].
fn assign_part(change: &mut Change) {
    if let Some(grant) = change.what.strip_prefix("capabilities.") {
        change.what = grant.to_owned();
        change.part = part::GRANTS;
    } else if change.what == "secrets" {
        change.part = part::GRANTS;
    } else if change.what == "version" {
        change.part = part::VERSION;
    }
}

/// Returns an entry's approved content with `…` in place of the install's folder. Every install has
/// a new folder, which is not worth showing as a change.
fn content_without_install_folder(user: &UserContext, server: &ServerEntry) -> Value {
    let content = server.approved_content();
    let Some(folder) = install_folder(user, server) else { return content };
    let folder_as_json = Value::from(folder.to_string_lossy()).to_string();
    let text = content.to_string().replace(folder_as_json.trim_matches('"'), "…");
    serde_json::from_str(&text).unwrap_or_default()
}

/// Lists each package in the lockfile but the addon's own, with its versions joined by spaces.
fn dependency_versions(user: &UserContext, server: &ServerEntry) -> Result<Fields, Error> {
    let own_name = server.package.as_ref().map(|package| &package.name);
    let mut versions = Fields::new();
    for package in Lockfile::of(user, server)?.unwrap_or_default().packages {
        if Some(&package.name) != own_name {
            let listed = versions.entry(package.name).or_default();
            *listed = format!("{listed} {}", package.version).trim().to_owned();
        }
    }
    Ok(versions)
}

/// Flattens the offer's items of one kind.
fn offer_fields(offer: &Offer, kind: ItemKind) -> Fields {
    let mut all = Fields::new();
    for item in offer.items().filter(|item| item.kind == kind) {
        let mut name = path_segment(if item.name.is_empty() { kind.label() } else { &item.name });
        // An addon may list one name twice, and neither item may hide the other.
        while all.contains_key(&name) {
            name += " again";
        }
        // Every item gets a line under its bare name, which shows its description.
        let mut fields = flatten(&name, &item.meaning);
        fields.remove(&format!("{name}.name"));
        let description = fields.remove(&format!("{name}.description"));
        fields.entry(name).or_insert(description.unwrap_or_default());
        all.extend(fields);
    }
    all
}

/// Lists every value inside nested objects by its dotted path, which starts with `path`.
pub(crate) fn flatten(path: &str, value: &Value) -> Fields {
    let mut fields = Fields::new();
    match value {
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                let member_path = format!("{path}.{}", path_segment(key));
                fields.extend(flatten(member_path.trim_start_matches('.'), member));
            }
        }
        Value::String(text) => {
            fields.insert(path.to_owned(), text.clone());
        }
        other => {
            fields.insert(path.to_owned(), other.to_string());
        }
    }
    fields
}

/// Quotes a key where necessary, so that two different fields never get the same dotted path.
fn path_segment(key: &str) -> String {
    if key.is_empty() || key.contains(['.', '"']) {
        Value::from(key).to_string()
    } else {
        key.to_owned()
    }
}

/// Splits a dotted path into its keys, and undoes their quotes.
pub(crate) fn split_path(path: &str) -> Vec<String> {
    let mut keys = Vec::new();
    let mut rest = path;
    while !rest.is_empty() {
        let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
        let mut key = String::new();
        if rest.starts_with('"')
            && let Some(Ok(quoted)) = strings.next()
        {
            key = quoted;
            rest = &rest[strings.byte_offset()..];
        }
        let (plain, after) = rest.split_once('.').unwrap_or((rest, ""));
        keys.push(key + plain);
        rest = after;
    }
    keys
}
