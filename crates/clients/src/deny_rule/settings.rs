//! A rule that is part of a client's JSON settings.

use serde_json::{Map, Value, json};

/// In opencode, the pattern that matches every tool or command.
const EVERYTHING: &str = "*";

pub(super) struct Settings {
    /// A document that holds only the rule.
    rule: Value,
    /// The members that the client requires of the file.
    new_file: Value,
    /// Whether the keys are patterns, of which the last that matches decides.
    last_match_wins: bool,
}

impl Settings {
    pub(super) fn new(rule: Value) -> Self {
        Self { rule, new_file: json!({}), last_match_wins: false }
    }

    pub(super) fn in_a_new_file(self, new_file: Value) -> Self {
        Self { new_file, ..self }
    }

    pub(super) fn where_last_match_wins(self) -> Self {
        Self { last_match_wins: true, ..self }
    }

    /// Returns the rule's members, without the braces of the document.
    pub(super) fn text(&self) -> String {
        let members = self.rule.as_object().into_iter().flatten();
        members.map(|(key, value)| format!("\"{key}\": {value}")).collect()
    }

    pub(super) fn are_in(&self, document: &Value) -> bool {
        self.contains(document, &self.rule)
    }

    /// Adds what is missing. A member of an unexpected type is left alone, so the caller has to
    /// check the result with [`Self::are_in`].
    pub(super) fn add_to(&self, document: &mut Value) {
        if document.as_object().is_some_and(Map::is_empty) {
            document.clone_from(&self.new_file);
        }
        self.merge(document, &self.rule);
    }

    fn contains(&self, present: &Value, wanted: &Value) -> bool {
        match (present, wanted) {
            (Value::Object(present), Value::Object(wanted)) => {
                wanted.iter().all(|(key, wanted)| {
                    let is_there =
                        present.get(key).is_some_and(|value| self.contains(value, wanted));
                    is_there && !self.is_overridden(present, key)
                })
            }
            (Value::Array(present), Value::Array(wanted)) => {
                wanted.iter().all(|item| present.contains(item))
            }
            _ => present == wanted,
        }
    }

    fn is_overridden(&self, patterns: &Map<String, Value>, key: &str) -> bool {
        let mut later = patterns.iter().skip_while(|(pattern, _)| *pattern != key);
        self.last_match_wins
            && later.any(|(pattern, action)| pattern == EVERYTHING && action != "deny")
    }

    fn merge(&self, present: &mut Value, wanted: &Value) {
        // An action in place of a table of patterns is short for that action on everything.
        if self.last_match_wins && present.is_string() && wanted.is_object() {
            *present = json!({ EVERYTHING: present });
        }
        match (present, wanted) {
            (Value::Object(present), Value::Object(wanted)) => {
                for (key, value) in wanted {
                    self.merge(present.entry(key).or_insert(Value::Null), value);
                }
            }
            (Value::Array(present), Value::Array(wanted)) => {
                for item in wanted {
                    if !present.contains(item) {
                        present.push(item.clone());
                    }
                }
            }
            (present @ Value::Null, _) | (present, Value::String(_) | Value::Bool(_)) => {
                present.clone_from(wanted);
            }
            _ => {}
        }
    }
}
