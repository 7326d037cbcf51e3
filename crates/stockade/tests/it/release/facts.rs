//! What a binary was seen to do, as sorted lines of the form `SUBJECT: WHAT`.
//!
//! A binary passes if it yields every line that a release yielded. Further lines are additions.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::fs;

use serde_json::Value;

use super::Release;

/// Scripts compare these fields with fixed words, so their values are held as well as their types.
const WORD_FIELDS: &[&str] = &[
    "action",
    "cause",
    "client",
    "code",
    "control",
    "error",
    "exec",
    "filesystem",
    "hook",
    "hooks",
    "kept_in",
    "kind",
    "marketplace",
    "model",
    "network",
    "outcome",
    "output",
    "part",
    "permissions",
    "retry",
    "severity",
    "state",
    "status",
    "tier",
    "transport",
    "transports",
    "type",
    "verdict",
    "warning",
];

/// These fields hold messages or describe the machine, so their values may change.
const UNSTABLE_FIELDS: &[&str] = &["enforcement", "findings", "own_files", "what"];

#[derive(Default)]
pub(super) struct Facts(BTreeSet<String>);

impl Facts {
    /// The facts in a release's `TOPIC.txt`. A release that is older than the topic has none.
    pub(super) fn recorded(release: &Release, topic: &str) -> Self {
        let path = release.folder.join(format!("{topic}.txt"));
        if !path.exists() {
            return Self::default();
        }
        Self(fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect())
    }

    /// Each fact as its subject and the rest.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|line| line.split_once(": ").unwrap())
    }

    pub(super) fn add(&mut self, subject: &str, what: impl Display) {
        self.0.insert(format!("{subject}: {what}"));
    }

    /// Adds the path and the JSON type of each field, as in `prints .tools[].name string`.
    pub(super) fn add_types(&mut self, subject: &str, verb: &str, document: &Value) {
        for Node { path, field, value } in nodes(document) {
            self.add(subject, format!("{verb} {path} {}", type_of(value)));
            if WORD_FIELDS.contains(&field) && value.as_str().is_some_and(is_word) {
                self.add(subject, format!("{verb} {path} = {value}"));
            }
        }
    }

    /// Adds the path and the value of each field, as in `prints .version = "1.0.0"`.
    pub(super) fn add_values(&mut self, subject: &str, verb: &str, document: &Value) {
        for Node { path, value, .. } in nodes(document) {
            let is_unstable = path.split(['.', '[']).any(|part| UNSTABLE_FIELDS.contains(&part));
            if !is_unstable && !value.is_array() && !value.is_object() {
                self.add(subject, format!("{verb} {path} = {value}"));
            }
        }
    }

    pub(super) fn save(&self, release: &Release, topic: &str) {
        let mut text = String::new();
        for line in &self.0 {
            if !self.is_implied(line) {
                text += &format!("{line}\n");
            }
        }
        fs::write(release.folder.join(format!("{topic}.txt")), text).unwrap();
    }

    /// That a value is an array or an object goes without saying, given a fact about its content.
    fn is_implied(&self, line: &str) -> bool {
        let content = if let Some(path) = line.strip_suffix(" array") {
            format!("{path}[]")
        } else if let Some(path) = line.strip_suffix(" object") {
            format!("{}.", path.trim_end_matches('.'))
        } else {
            return false;
        };
        self.0.iter().any(|other| other != line && other.starts_with(&content))
    }

    /// Fails unless these facts include all that any release recorded under this topic.
    #[track_caller]
    pub(super) fn check_against_releases(&self, topic: &str) {
        if let Some(release) = Release::being_recorded() {
            self.save(release, topic);
        }
        let mut is_recorded = false;
        for release in Release::all() {
            is_recorded |= !Self::recorded(&release, topic).0.is_empty();
            self.check_against(&release, topic);
        }
        assert!(is_recorded, "no release has a {topic}.txt, so nothing was compared");
    }

    #[track_caller]
    pub(super) fn check_against(&self, release: &Release, topic: &str) {
        let recorded = Self::recorded(release, topic);
        let gone = Self(&recorded.0 - &self.0);
        if gone.0.is_empty() {
            return;
        }
        let mut message = format!("gone since {} (see its {topic}.txt):\n", release.version);
        for line in &gone.0 {
            message += &format!("  - {line}\n");
        }
        // After a rename, the new name is among the additions to the same subject.
        for line in self.0.difference(&recorded.0) {
            let is_related =
                gone.iter().any(|(subject, _)| line.starts_with(&format!("{subject}: ")));
            if is_related && !self.is_implied(line) {
                message += &format!("  + {line}\n");
            }
        }
        panic!("{message}");
    }
}

/// One value in a JSON document.
struct Node<'a> {
    /// As `jq` writes it, with `[]` for any element of an array.
    path: String,
    /// The last name in the path.
    field: &'a str,
    value: &'a Value,
}

/// Every value, including the arrays and objects that hold others.
fn nodes(document: &Value) -> Vec<Node<'_>> {
    let mut found = Vec::new();
    let mut waiting = vec![Node { path: ".".to_owned(), field: "", value: document }];
    while let Some(node) = waiting.pop() {
        match node.value {
            Value::Object(members) => {
                let parent = node.path.trim_end_matches('.');
                for (field, value) in members {
                    waiting.push(Node { path: format!("{parent}.{field}"), field, value });
                }
            }
            Value::Array(elements) => {
                let path = format!("{}[]", node.path);
                for value in elements {
                    waiting.push(Node { path: path.clone(), field: node.field, value });
                }
            }
            _ => {}
        }
        found.push(node);
    }
    found
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// A field such as `error` holds a word in one output and a sentence in another.
fn is_word(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}
