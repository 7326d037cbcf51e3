//! What differs between two states of an addon, for a person to read.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;
use stockade_launch::UserContext;
use stockade_policy::offer::Offer;
use stockade_policy::server::ServerEntry;
use stockade_redact::Redactor;

use crate::lock::install_folder;
use crate::{Error, Lock};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    /// `version`, `wiring`, `grants`, `dependencies`, `price`, `tools`, `prompts`, `instructions` or
    /// `code`.
    pub part: &'static str,
    pub what: String,
    /// `None` for something added.
    pub old: Option<String>,
    /// `None` for something removed.
    pub new: Option<String>,
}

pub(crate) type Named = BTreeMap<String, String>;

pub(crate) fn between(part: &'static str, old: &Named, new: &Named) -> Vec<Change> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let changed = names.into_iter().filter(|name| old.get(*name) != new.get(*name));
    changed
        .map(|name| Change {
            part,
            what: name.clone(),
            old: old.get(name).cloned(),
            new: new.get(name).cloned(),
        })
        .collect()
}

/// Between two values of [`ServerEntry::approved_content`].
pub(crate) fn of_wiring(old: &Value, new: &Value) -> Vec<Change> {
    let (old, new) = (flattened("", old), flattened("", new));
    let mut changes = between("wiring", &old, &new);
    for change in &mut changes {
        let may_be_secret = change.what.starts_with("env.") || change.what.starts_with("headers.");
        for value in [&mut change.old, &mut change.new].into_iter().flatten() {
            let name = change.what.rsplit('.').next().unwrap_or_default();
            let is_secret = may_be_secret && stockade_redact::names_a_secret(name);
            *value = if is_secret {
                "(hidden)".to_owned()
            } else {
                Redactor::default().text(value).into_owned()
            };
        }
        if let Some(grant) = change.what.strip_prefix("capabilities.") {
            (change.part, change.what) = ("grants", grant.to_owned());
        } else if change.what == "secrets" {
            change.part = "grants";
        } else if change.what == "version" {
            change.part = "version";
        }
    }
    let is_confined = |all: &Named| all.contains_key("capabilities.network");
    if is_confined(&old) && !is_confined(&new) {
        let [old, new] =
            ["confined", "no [capabilities]: NOT SANDBOXED by default"].map(|s| Some(s.to_owned()));
        changes.push(Change { part: "grants", what: "sandbox".to_owned(), old, new });
    }
    changes.sort_by_key(|change| {
        ["version", "wiring", "grants"].iter().position(|part| *part == change.part)
    });
    changes
}

/// A key as a step in a path, which no other path can then spell.
fn step(key: &str) -> String {
    if key.is_empty() || key.contains(['.', '"']) {
        Value::from(key).to_string()
    } else {
        key.to_owned()
    }
}

fn flattened(path: &str, value: &Value) -> Named {
    match value {
        Value::Object(members) if !members.is_empty() => members
            .iter()
            .flat_map(|(key, inner)| {
                flattened(format!("{path}.{}", step(key)).trim_start_matches('.'), inner)
            })
            .collect(),
        Value::String(text) => [(path.to_owned(), text.clone())].into(),
        other => [(path.to_owned(), other.to_string())].into(),
    }
}

/// The version, wiring, grants and dependencies of two installs.
pub fn of_installs(
    user: &UserContext,
    old: &ServerEntry,
    new: &ServerEntry,
) -> Result<Vec<Change>, Error> {
    // Every install has a folder of its own, which is no news.
    let wiring = |server: &ServerEntry| {
        let text = server.approved_content().to_string();
        let id = install_folder(user, server)
            .map(|folder| Value::from(folder.to_string_lossy()).to_string());
        let text = id.map_or(text.clone(), |id| text.replace(id.trim_matches('"'), "…"));
        serde_json::from_str(&text).unwrap_or_default()
    };
    let dependencies = |server: &ServerEntry| -> Result<Named, Error> {
        let mut versions = Named::new();
        let own = server.package.as_ref().map(|package| &package.name);
        for package in Lock::of(user, server)?
            .unwrap_or_default()
            .packages
            .into_iter()
            .filter(|p| Some(&p.name) != own)
        {
            let known = versions.entry(package.name).or_default();
            *known = format!("{known} {}", package.version).trim().to_owned();
        }
        Ok(versions)
    };
    Ok([
        of_wiring(&wiring(old), &wiring(new)),
        between("dependencies", &dependencies(old)?, &dependencies(new)?),
    ]
    .concat())
}

/// Something added is shown whole, since every word of it reaches the model.
pub fn of_offers(old: &Offer, new: &Offer) -> Vec<Change> {
    let of_kind = |offer: &Offer, kind: &str| -> Named {
        let mut all = Named::new();
        for item in offer.items().filter(|item| item.kind == kind) {
            let mut name = step(if item.name.is_empty() { kind } else { &item.name });
            while all.contains_key(&name) {
                name += " again";
            }
            let mut fields = flattened(&name, &item.meaning);
            // A definition always has a line of its own, with its description.
            fields.remove(&format!("{name}.name"));
            let description = fields.remove(&format!("{name}.description"));
            fields.entry(name).or_insert(description.unwrap_or_default());
            all.extend(fields);
        }
        all
    };
    let parts = [("tools", "tool"), ("prompts", "prompt"), ("instructions", "instructions")];
    let mut changes =
        parts.map(|(part, kind)| between(part, &of_kind(old, kind), &of_kind(new, kind))).concat();
    // One line is enough for what is gone.
    changes.dedup_by(|field, whole| {
        whole.new.is_none()
            && field.new.is_none()
            && field.what.starts_with(&format!("{}.", whole.what))
    });
    changes
}
