//! Decides whether an offered item is an approved one, and with which text it is served.

use std::collections::HashMap;

use serde_json::Value;

use super::item::Item;
use super::lists;
use super::relocation::Relocation;
use super::variation::{Variation, have_same_parts};

/// The strings of an approved item that name a folder or a date, each with how it reads now.
pub(super) type Relocated = HashMap<String, String>;

/// One item, as it was approved and as it is offered.
pub(super) struct Comparison<'a> {
    item: &'a Item,
    relocation: &'a Relocation,
    known_variations: Vec<&'a Variation>,
    pub(super) relocated: Relocated,
    /// Every difference that is not harmless.
    pub(super) differences: Vec<Variation>,
}

impl<'a> Comparison<'a> {
    pub(super) fn of(
        approved: &'a Item,
        offered: &Item,
        relocation: &'a Relocation,
        variations: &'a [Variation],
    ) -> Self {
        let title = approved.title();
        let mut comparison = Self {
            item: approved,
            relocation,
            known_variations: variations.iter().filter(|known| known.item == title).collect(),
            relocated: Relocated::new(),
            differences: Vec::new(),
        };
        if !approved.is_ambiguous() && !offered.is_ambiguous() {
            comparison.compare("", &approved.meaning, &offered.meaning);
        } else if approved.meaning != offered.meaning {
            comparison.add_difference("", &approved.meaning, &offered.meaning);
        }
        comparison
    }

    fn compare(&mut self, field: &str, approved: &Value, offered: &Value) {
        if approved == offered || lists::are_same_default_set(field, approved, offered) {
            return;
        }
        if let (Some(approved), Some(offered)) = (approved.as_str(), offered.as_str()) {
            if let Some(shown) = self.relocation.apply(approved, offered) {
                self.relocated.insert(approved.to_owned(), shown);
                return;
            }
            if lists::differ_only_in_order(approved, offered) {
                return;
            }
            // Definitions are masked before they are pinned, and the rules change between releases.
            if stockade_redact::differ_only_in_masking(approved, offered) {
                return;
            }
        }
        let mut known = self.known_variations.iter().filter(|known| known.field == field);
        if known.any(|known| known.covers(approved, offered, self.relocation)) {
            return;
        }

        match (approved, offered) {
            (Value::Object(old), Value::Object(new))
                if old.len() == new.len() && old.keys().all(|key| new.contains_key(key)) =>
            {
                for (key, member) in old {
                    self.compare(&format!("{field}/{key}"), member, &offered[key]);
                }
            }
            (Value::Array(old), Value::Array(new))
                if old.len() == new.len() && !have_same_parts(approved, offered) =>
            {
                for (index, (old, new)) in old.iter().zip(new).enumerate() {
                    self.compare(&format!("{field}/{index}"), old, new);
                }
            }
            _ => self.add_difference(field, approved, offered),
        }
    }

    fn add_difference(&mut self, field: &str, approved: &Value, offered: &Value) {
        self.differences.push(Variation::between(self.item, field, approved, offered));
    }
}
