//! Which part of an offer is approved, and what an approval adds.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use serde_json::value::RawValue;

use super::comparison::{Comparison, Relocated};
use super::item::ItemId;
use super::relocation::Relocation;
use super::{Item, ItemKind, Offer, Surroundings, Variation};

/// An approved offer keeps this many [`Offer::alternatives`], and forgets the oldest.
const MAX_ALTERNATIVES: usize = 16;
/// An approved item is compared with this many offered items of its name, which bounds the work.
const MAX_NAMESAKES_COMPARED: usize = 4;

impl Offer {
    /// Splits the offer into what may be served, and the items that are new or changed in meaning.
    ///
    /// What is served has the text that was approved, with this launch's folders and date. The
    /// addon's own text is never used, so what the comparison overlooks does not reach a client.
    pub fn split_by_approval(&self, approved: &Self) -> (Self, Vec<Item>) {
        let approved = approved.nearest_to(self.era());
        if self == approved {
            return (self.clone(), Vec::new());
        }
        let mut served = self.filtered(|_| false);
        let mut withheld: Vec<_> = self.items().collect();
        for approved in std::iter::once(approved).chain(&approved.alternatives) {
            withheld = served.take_approved(withheld, approved);
        }
        (served, withheld)
    }

    /// Adds those of the offered items that are in `approved`, in its order. Returns the others.
    fn take_approved(&mut self, offered: Vec<Item>, approved: &Self) -> Vec<Item> {
        let relocation = Relocation::between(&approved.surroundings, &self.surroundings);
        // An addon may list one name twice.
        let mut positions: HashMap<ItemId, Vec<usize>> = HashMap::new();
        for (position, item) in offered.iter().enumerate() {
            positions.entry(item.id()).or_default().push(position);
        }

        let mut taken = HashSet::new();
        let definitions = approved.tools.iter().chain(&approved.prompts).map(Some).chain([None]);
        for (item, definition) in approved.items().zip(definitions) {
            let Some(untaken) = positions.get_mut(&item.id()) else { continue };
            for index in 0..untaken.len().min(MAX_NAMESAKES_COMPARED) {
                let comparison = Comparison::of(
                    &item,
                    &offered[untaken[index]],
                    &relocation,
                    &approved.variations,
                );
                if comparison.differences.is_empty() {
                    taken.insert(untaken.remove(index));
                    self.add(&item, definition.map(AsRef::as_ref), &comparison.relocated);
                    break;
                }
            }
        }
        let others = offered.into_iter().enumerate().filter(|(at, _)| !taken.contains(at));
        others.map(|(_, item)| item).collect()
    }

    fn add(&mut self, item: &Item, definition: Option<&RawValue>, relocated: &Relocated) {
        let definition = definition.map(|definition| relocate_definition(definition, relocated));
        match item.kind {
            ItemKind::Tool => self.tools.extend(definition),
            ItemKind::Prompt => self.prompts.extend(definition),
            ItemKind::Instructions => {
                let text = item.meaning.as_str().unwrap_or_default();
                self.instructions = Some(relocated.get(text).map_or(text, String::as_str).into());
            }
        }
    }

    /// The names of the items that both offers have, and that differ in nothing but folders, dates
    /// and the order of lists.
    pub fn same_items_as(&self, old: &Self) -> HashSet<ItemId> {
        let (same, changed) = self.split_by_approval(&old.filtered(|_| true));
        let mut ids = same.ids();
        for item in changed {
            ids.remove(&item.id());
        }
        ids
    }

    /// What differs between two offers of one server that nothing has changed in between.
    pub fn variations_from(&self, other: &Self) -> Vec<Variation> {
        let relocation = Relocation::between(&other.surroundings, &self.surroundings);
        let others: HashMap<_, _> = other.items().map(|item| (item.id(), item)).collect();
        let mut variations = Vec::new();
        for item in self.items() {
            if let Some(other) = others.get(&item.id()) {
                variations.extend(Comparison::of(other, &item, &relocation, &[]).differences);
            }
        }
        variations
    }

    /// As [`Self::after_approving`], within one era.
    pub(super) fn approving(&self, seen: &Self, variations: Vec<Variation>) -> Self {
        let (mut approved, withheld) = seen.split_by_approval(self);
        approved.extend(seen.filtered(|item| withheld.contains(item)));
        // The addon may still offer these to other clients.
        let present = approved.ids();
        approved.extend(self.filtered(|item| !present.contains(&item.id())));

        let titles: HashSet<_> = withheld.iter().map(Item::title).collect();
        approved.variations.clone_from(&self.variations);
        approved.variations.retain(|variation| !titles.contains(&variation.item));
        approved.variations.extend(variations);

        approved.alternatives.clone_from(&self.alternatives);
        let workspace = &self.surroundings.workspace;
        if workspace.is_some() && *workspace != seen.surroundings.workspace {
            // Without this, an approval in one project would undo that in another.
            approved.add_alternative(self, |item| titles.contains(&item.title()));
        }
        approved
    }

    /// What an update approves in one era. Its diff leaves out the items that [`Self::same_items_as`] names, so
    /// those keep their earlier text. An item's variations last unless it has changed otherwise.
    pub(super) fn updating(&self, earlier: &Self) -> Self {
        let same = self.same_items_as(earlier);
        let (kept, _) = self.split_by_approval(&earlier.filtered(|_| true));
        let kept = kept.filtered(|item| same.contains(&item.id()));
        let mut approved = self.clone();
        let earlier_definitions = kept.tools.iter().chain(&kept.prompts);
        let earlier_text: HashMap<_, _> =
            kept.items().map(|item| item.id()).zip(earlier_definitions).collect();
        for (item, definition) in
            self.items().zip(approved.tools.iter_mut().chain(&mut approved.prompts))
        {
            if let Some(text) = earlier_text.get(&item.id()) {
                definition.clone_from(text);
            }
        }
        approved.instructions = kept.instructions.clone().or(approved.instructions);

        let changed: HashSet<_> =
            self.split_by_approval(earlier).1.iter().map(Item::title).collect();
        approved.variations.clone_from(&earlier.variations);
        approved.variations.retain(|variation| !changed.contains(&variation.item));
        approved
    }

    /// What stays approved after the addon's entry was edited, and it has made the offer `first`.
    pub fn inherited_by(&self, first: &Self) -> Self {
        let earlier = self.nearest_to(first.era());
        let present = first.ids();
        let mut inherited = earlier.filtered(|item| present.contains(&item.id()));
        inherited.variations.clone_from(&earlier.variations);
        inherited.alternatives.clone_from(&earlier.alternatives);
        inherited.add_alternative(earlier, |item| !present.contains(&item.id()));
        self.with_offer_for_its_era(inherited)
    }

    fn add_alternative(&mut self, source: &Self, is_kept: impl FnMut(&Item) -> bool) {
        let mut alternative = source.filtered(is_kept);
        alternative.variations.clone_from(&source.variations);
        if alternative.items().next().is_some() {
            self.alternatives.insert(0, alternative);
            self.alternatives.truncate(MAX_ALTERNATIVES);
        }
    }

    /// Whether the offer names a folder or a date that is no longer true.
    pub fn is_outdated_in(&self, now: &Surroundings) -> bool {
        let outdated = self.surroundings.outdated_in(now);
        let definitions = self.tools.iter().chain(&self.prompts).map(|raw| raw.get());
        let mut texts = definitions.chain(self.instructions.as_deref());
        texts.any(|text| outdated.iter().any(|value| text.contains(value)))
    }

    /// Whether other wordings were approved in other workspaces.
    pub fn depends_on_workspace(&self) -> bool {
        let own = &self.surroundings.workspace;
        self.alternatives.iter().any(|other| other.surroundings.workspace != *own)
    }

    fn extend(&mut self, other: Self) {
        self.tools.extend(other.tools);
        self.prompts.extend(other.prompts);
        self.instructions = self.instructions.take().or(other.instructions);
    }

    pub(super) fn ids(&self) -> HashSet<ItemId> {
        self.items().map(|item| item.id()).collect()
    }
}

fn relocate_definition(definition: &RawValue, relocated: &Relocated) -> Box<RawValue> {
    if relocated.is_empty() {
        return definition.to_owned();
    }
    let Ok(mut value) = stockade_json::to_value(definition.get()) else {
        return definition.to_owned();
    };
    relocate_strings(&mut value, relocated);
    serde_json::value::to_raw_value(&value).unwrap_or_else(|_| definition.to_owned())
}

fn relocate_strings(value: &mut Value, relocated: &Relocated) {
    match value {
        Value::String(text) => {
            if let Some(new) = relocated.get(text) {
                text.clone_from(new);
            }
        }
        Value::Array(elements) => {
            for element in elements {
                relocate_strings(element, relocated);
            }
        }
        Value::Object(members) => {
            for (key, member) in members {
                // A tool that is named like its folder keeps its name.
                if key != "name" || !member.is_string() {
                    relocate_strings(member, relocated);
                }
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}
