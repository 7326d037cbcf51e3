//! The catalogue of addons: the bundled one, and a user's override of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use stockade_document::{Document, Problem, check_format};

use crate::addon::Manifest;
use crate::risk::{Audit, Code, Severity};

pub const BUNDLED: &[u8] = include_bytes!("../data/registry.json");
const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Default)]
pub struct Registry(BTreeMap<String, Manifest>);

/// A way in which an entry falls short of the bar for being listed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Shortfall {
    pub addon: String,
    pub problem: String,
}

/// Each entry in order. One's mistake does not hide the next one's.
pub fn read_entries(bytes: &[u8]) -> Result<Vec<Result<Manifest, Problem>>, Problem> {
    let document = Document::json(bytes)?;
    let mut root = document.root();
    root.checked("registry_version", |version| check_format(*version, FORMAT_VERSION))?;
    if !root.has("addons") {
        return Err(root.missing("addons"));
    }
    Ok(root.tables("addons")?.into_iter().map(Manifest::read).collect())
}

impl Registry {
    /// Adds a registry's entries, each in place of any that has its name.
    pub fn overlay(&mut self, bytes: &[u8]) -> Result<(), Problem> {
        for manifest in read_entries(bytes)? {
            let manifest = manifest?;
            self.0.insert(manifest.addon.name.clone(), manifest);
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Manifest> {
        self.0.get(name)
    }

    /// By name.
    pub fn entries(&self) -> impl Iterator<Item = &Manifest> {
        self.0.values()
    }

    /// The entries that have every word of the query, those with one in their name first.
    pub fn search(&self, query: &str) -> Vec<&Manifest> {
        let query = query.to_lowercase();
        let has_all = |entry: &&Manifest| {
            let text = searchable_text(entry);
            query.split_whitespace().all(|word| text.contains(word))
        };
        let mut found: Vec<_> = self.entries().filter(has_all).collect();
        found.sort_by_key(|entry| {
            !query.split_whitespace().any(|word| entry.addon.name.contains(word))
        });
        found
    }

    pub fn categories(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for entry in self.entries() {
            for category in entry.addon.categories.iter().collect::<BTreeSet<_>>() {
                *counts.entry(category.as_str()).or_default() += 1;
            }
        }
        counts
    }
}

/// In lower case.
pub fn searchable_text(Manifest { addon, .. }: &Manifest) -> String {
    let words = [&addon.name, &addon.display_name, &addon.description, &addon.author].into_iter();
    let words = words.chain(&addon.categories).chain(&addon.keywords);
    words.map(|word| word.to_lowercase()).collect::<Vec<_>>().join(" ")
}

pub fn validate_entries<'a>(entries: impl IntoIterator<Item = &'a Manifest>) -> Vec<Shortfall> {
    let (mut shortfalls, mut seen) = (Vec::new(), BTreeSet::new());
    for entry in entries {
        let mut problems = Vec::new();
        if !seen.insert(&entry.addon.name) {
            problems.push("another entry has the same name".to_owned());
        }
        let audit = Audit::of(entry);
        if entry.mcp.is_some() {
            let about = &entry.addon;
            let required = [
                ("author", &about.author),
                ("homepage", &about.homepage),
                ("license", &about.license),
                ("description", &about.description),
            ];
            let missing = required.into_iter().filter(|(_, value)| value.trim().is_empty());
            problems.extend(missing.map(|(key, _)| format!("`{key}` is missing")));
        }
        for finding in &audit.findings {
            let (code, message) = (finding.code.label(), &finding.message);
            if finding.code.is_blocking() || finding.code == Code::Unpinned {
                problems.push(format!("{code}: {message}"));
            } else if entry.addon.verified && finding.severity > Severity::Info {
                problems.push(format!("verified, yet it has the finding {code}: {message}"));
            }
        }
        let blockers = audit.paid_listing_blockers.iter().flatten();
        problems.extend(blockers.map(|blocker| format!("cannot be a paid listing: {blocker}")));
        let addon = || entry.addon.name.clone();
        shortfalls
            .extend(problems.into_iter().map(|problem| Shortfall { addon: addon(), problem }));
    }
    shortfalls
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::Invocation;

    #[test]
    fn the_bundled_registry_is_valid_pinned_confined_and_unverified() {
        let entries: Vec<_> =
            read_entries(BUNDLED).unwrap().into_iter().map(Result::unwrap).collect();
        assert_eq!(validate_entries(&entries), []);
        assert!(entries.len() >= 12);
        for Manifest { addon, mcp, capabilities, .. } in &entries {
            let command = mcp.as_ref().unwrap().command().unwrap();
            let runner = Invocation::pinned(&command.words().collect::<Vec<_>>()).unwrap();
            assert_eq!(runner.package.version.as_ref(), Some(&addon.version));
            assert!(
                !addon.verified && serde_json::json!(capabilities)["read"].is_array(),
                "{}",
                addon.name
            );
        }
    }
}
