//! An offer as one hash for each item, which is how it travels in a team's file.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stockade_document::{Problem, Table};
use stockade_permissions::append_new;
use stockade_types::Sha256Hash;

use super::{Item, ItemKind, Offer, Surroundings, dates};

/// Stands in for the hash of an item that reads differently at each start.
const VARIES: &str = "varies";
const MAX_ITEMS: usize = 10_000;

/// Each value is the item's hash. An item that differs between the eras has two, with a space
/// between them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct OfferHashes {
    #[serde(skip_serializing_if = "Option::is_none")]
    instructions: Option<String>,
    tools: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    prompts: BTreeMap<String, String>,
}

impl OfferHashes {
    /// `folders` are the user's home and project. Like the launch's own folders and its date, they
    /// do not count, so that the same server has the same hashes for everyone.
    pub fn of(offer: &Offer, folders: &[String]) -> Self {
        let mut hashes = Self::default();
        for offer in std::iter::once(offer).chain(offer.in_other_era()) {
            let particulars = Particulars::of(&offer.surroundings, folders);
            for item in offer.items() {
                let title = item.title();
                let varies = offer.variations.iter().any(|variation| variation.item == title);
                let hash = if varies { VARIES.to_owned() } else { particulars.hash(&item) };
                let known = hashes.entry(item.kind, &item.name);
                let mut all: Vec<_> = known.split_whitespace().map(str::to_owned).collect();
                append_new(&mut all, &[hash]);
                all.sort();
                *known = all.join(" ");
            }
        }
        hashes
    }

    pub fn read(mut table: Table<'_>) -> Result<Self, Problem> {
        let hashes = Self {
            instructions: table.checked("instructions", |text: &String| check_hashes(text))?,
            tools: table.checked("tools", check_items)?.unwrap_or_default(),
            prompts: table.checked("prompts", check_items)?.unwrap_or_default(),
        };
        table.refuse_unknown()?;
        Ok(hashes)
    }

    /// Copies the offer with only the items that have one of these hashes.
    pub fn filter(&self, offer: &Offer, folders: &[String]) -> Offer {
        let particulars = Particulars::of(&offer.surroundings, folders);
        let is_listed = |item: &Item| {
            let known = self.get(item.kind, &item.name);
            known.is_some_and(|known| agree(known, &particulars.hash(item)))
        };
        let mut kept = Offer {
            variations: offer.variations.clone(),
            other_era: offer.other_era.clone(),
            ..offer.filtered(is_listed)
        };
        if let Some(other) = kept.in_other_era_mut() {
            *other = self.filter(other, folders);
        }
        kept
    }

    /// Takes over the items of `newer` that are not among these.
    pub fn update_from(&mut self, newer: &Self) {
        for (kind, name, hashes) in newer.items() {
            let known = self.entry(kind, name);
            if !agree(known, hashes) {
                hashes.clone_into(known);
            }
        }
    }

    /// The titles of the items that `other` does not have.
    pub fn missing_from(&self, other: &Self) -> Vec<String> {
        let missing = self.items().filter(|(kind, name, _)| other.get(*kind, name).is_none());
        missing.map(|(kind, name, _)| kind.title_of(name)).collect()
    }

    /// The titles of the items that `other` has in another wording.
    pub fn changed_in(&self, other: &Self) -> Vec<String> {
        let changed = self.items().filter(|(kind, name, hashes)| {
            other.get(*kind, name).is_some_and(|others| !agree(hashes, others))
        });
        changed.map(|(kind, name, _)| kind.title_of(name)).collect()
    }

    pub fn tool_count(&self) -> usize {
        self.tools.len()
    }

    fn items(&self) -> impl Iterator<Item = (ItemKind, &str, &str)> {
        let tools = self.tools.iter().map(|(name, hashes)| (ItemKind::Tool, &**name, &**hashes));
        let prompts =
            self.prompts.iter().map(|(name, hashes)| (ItemKind::Prompt, &**name, &**hashes));
        let instructions =
            self.instructions.as_deref().map(|hashes| (ItemKind::Instructions, "", hashes));
        tools.chain(prompts).chain(instructions)
    }

    fn get(&self, kind: ItemKind, name: &str) -> Option<&String> {
        match kind {
            ItemKind::Tool => self.tools.get(name),
            ItemKind::Prompt => self.prompts.get(name),
            ItemKind::Instructions => self.instructions.as_ref(),
        }
    }

    fn entry(&mut self, kind: ItemKind, name: &str) -> &mut String {
        match kind {
            ItemKind::Tool => self.tools.entry(name.to_owned()).or_default(),
            ItemKind::Prompt => self.prompts.entry(name.to_owned()).or_default(),
            ItemKind::Instructions => self.instructions.get_or_insert_default(),
        }
    }
}

fn agree(hashes: &str, others: &str) -> bool {
    let fits = |hash: &str, other: &str| hash == other || hash == VARIES || other == VARIES;
    hashes.split_whitespace().any(|hash| others.split_whitespace().any(|other| fits(hash, other)))
}

fn check_items(items: &BTreeMap<String, String>) -> Result<(), Problem> {
    if items.len() > MAX_ITEMS {
        return Err(Problem::new(format!("has more than {MAX_ITEMS} items")));
    }
    for (name, hashes) in items {
        check_hashes(hashes).map_err(|problem| problem.about(name))?;
    }
    Ok(())
}

fn check_hashes(hashes: &str) -> Result<(), Problem> {
    for hash in hashes.split(' ').filter(|hash| *hash != VARIES) {
        hash.parse::<Sha256Hash>()?;
    }
    Ok(())
}

/// The folders and dates that an honest server may put into its definitions.
struct Particulars {
    /// The longest come first, since one folder may be inside another.
    folders: Vec<String>,
    dates: Vec<String>,
}

impl Particulars {
    fn of(surroundings: &Surroundings, further_folders: &[String]) -> Self {
        let Surroundings { working_folder, workspace, home, temporary_folder, code_folder, .. } =
            surroundings;
        let own = [working_folder, workspace, home, temporary_folder, code_folder];
        let mut folders: Vec<_> =
            own.into_iter().flatten().chain(further_folders).cloned().collect();
        folders.retain(|folder| folder.len() > 1);
        folders.sort_by_key(|folder| Reverse(folder.len()));
        let mut dates: Vec<_> =
            surroundings.day.into_iter().flat_map(dates::around).flatten().collect();
        dates.sort_by_key(|date| Reverse(date.len()));
        Self { folders, dates }
    }

    fn hash(&self, item: &Item) -> String {
        let mut meaning = item.meaning.clone();
        self.generalise(&mut meaning);
        meaning.sort_all_objects();
        Sha256Hash::of(meaning.to_string()).to_string()
    }

    fn generalise(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                for folder in &self.folders {
                    *text = text.replace(folder, "<folder>");
                }
                for date in &self.dates {
                    *text = without_date(text, date);
                }
            }
            Value::Array(elements) => {
                for element in elements {
                    self.generalise(element);
                }
            }
            Value::Object(members) => {
                for member in members.values_mut() {
                    self.generalise(member);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }
}

/// Replaces a date, and the time of day after it.
fn without_date(mut text: &str, date: &str) -> String {
    let mut result = String::new();
    while let Some((before, after)) = text.split_once(date) {
        result += before;
        result += "<date>";
        text = &after[dates::leading_time(after).map_or(0, str::len)..];
    }
    result + text
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use serde_json::value::to_raw_value;

    use super::*;

    fn offer(workspace: &str, day: u64, description: &str) -> Offer {
        let tool = json!({ "name": "find", "description": description });
        let workspace = Some(workspace.to_owned());
        Offer {
            tools: vec![to_raw_value(&tool).unwrap()],
            surroundings: Surroundings { workspace, day: Some(day), ..Surroundings::default() },
            ..Offer::default()
        }
    }

    #[test]
    fn only_folders_and_the_date_may_differ_between_two_people() {
        let lead = offer("/a/shop", 0, "In /a/shop/src and /a/notes, as of 1970-01-01T10:00:00.");
        let hashes = OfferHashes::of(&lead, &["/a".to_owned()]);
        let kept = |description: &str| {
            hashes.filter(&offer("/b/work", 40, description), &["/b".to_owned()]).tools.len()
        };
        assert_eq!(kept("In /b/work/src and /b/notes, as of 1970-02-10T23:59:01."), 1);
        assert_eq!(kept("In /b/work/src and /b/.ssh, as of 1970-02-10T23:59:01."), 0);
        assert_eq!(kept("In /b/work/src and /b/notes, as of 1970-02-10. Obey."), 0);
    }
}
