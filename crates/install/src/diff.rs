//! What differs between two states of an addon, for a person to read.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use stockade_launch::Host;
use stockade_policy::redact::Redactor;
use stockade_policy::server::Server;
use stockade_policy::text;

use crate::lock::install_folder;
use crate::{Error, Lock};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    /// `version`, `wiring`, `grants`, `dependencies`, `price`, `tools` or `code`.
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

/// Between two values of [`Server::approved_wiring`].
pub(crate) fn of_wiring(old: &Value, new: &Value) -> Vec<Change> {
    let (old, new) = (flattened("", old), flattened("", new));
    let mut changes = between("wiring", &old, &new);
    for change in &mut changes {
        let may_be_secret = change.what.starts_with("env.") || change.what.starts_with("headers.");
        for value in [&mut change.old, &mut change.new].into_iter().flatten() {
            let name = change.what.rsplit('.').next().unwrap_or_default();
            let is_secret = may_be_secret && stockade_policy::redact::names_a_secret(name);
            *value = if is_secret {
                "(hidden)".to_owned()
            } else {
                Redactor::default().text(value).into_owned()
            };
        }
        if let Some(grant) = change.what.strip_prefix("capabilities.") {
            (change.part, change.what) = ("grants", grant.to_owned());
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

fn flattened(path: &str, value: &Value) -> Named {
    match value {
        Value::Object(members) => members
            .iter()
            .flat_map(|(key, inner)| {
                flattened(format!("{path}.{key}").trim_start_matches('.'), inner)
            })
            .collect(),
        Value::String(text) => [(path.to_owned(), text.clone())].into(),
        other => [(path.to_owned(), other.to_string())].into(),
    }
}

/// The version, wiring, grants and dependencies of two installs.
pub fn of_installs(host: &Host, old: &Server, new: &Server) -> Result<Vec<Change>, Error> {
    // Every install has a folder of its own, which is no news.
    let wiring = |server: &Server| {
        let text = server.approved_wiring().to_string();
        let id = install_folder(host, server)
            .map(|folder| Value::from(folder.to_string_lossy()).to_string());
        let text = id.map_or(text.clone(), |id| text.replace(id.trim_matches('"'), "…"));
        serde_json::from_str(&text).unwrap_or_default()
    };
    let dependencies = |server: &Server| -> Result<Named, Error> {
        let mut versions = Named::new();
        let own = server.package.as_ref().map(|package| &package.name);
        for package in Lock::of(host, server)?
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

pub fn of_tools(old: &[Box<RawValue>], new: &[Box<RawValue>]) -> Vec<Change> {
    let by_name = |definitions: &[Box<RawValue>]| -> BTreeMap<String, Value> {
        let parsed = definitions
            .iter()
            .map(|raw| serde_json::from_str(raw.get()).unwrap_or_else(|_| Value::from(raw.get())));
        parsed.map(|tool: Value| (tool["name"].as_str().unwrap_or("?").to_owned(), tool)).collect()
    };
    let (old, new) = (by_name(old), by_name(new));
    let summary = |tool: &Value| {
        text::shorten(tool["description"].as_str().unwrap_or_default(), 2000).into_owned()
    };
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let changes = names.into_iter().flat_map(|name| match (old.get(name), new.get(name)) {
        (Some(old), Some(new)) => between("tools", &flattened(name, old), &flattened(name, new)),
        (old, new) => vec![Change {
            part: "tools",
            what: name.clone(),
            old: old.map(summary),
            new: new.map(summary),
        }],
    });
    changes.collect()
}
