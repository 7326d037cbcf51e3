//! All that an addon shows the model before any call: its tools, prompts and instructions.

mod item;
mod scan;

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub use self::item::{Item, ItemKind};
pub use self::scan::ScanFinding;

/// Definitions of tools or prompts, exactly as the addon wrote them.
pub type Definitions = Vec<Box<RawValue>>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    /// The revision of MCP that the addon speaks, kept so that it need not be probed again.
    pub protocol_version: String,
    /// The addon's capabilities, in MCP's sense.
    pub capabilities: Value,
    pub instructions: Option<String>,
    pub tools: Definitions,
    pub prompts: Definitions,
}

/// Offers are equal only if their definitions have the same text, byte for byte.
impl PartialEq for Offer {
    fn eq(&self, other: &Self) -> bool {
        self.has_same_protocol_as(other)
            && self.instructions == other.instructions
            && have_same_text(&self.tools, &other.tools)
            && have_same_text(&self.prompts, &other.prompts)
    }
}

fn have_same_text(one: &Definitions, other: &Definitions) -> bool {
    one.iter().map(|raw| raw.get()).eq(other.iter().map(|raw| raw.get()))
}

impl Offer {
    /// Whether both offers have the same revision of MCP and the same capabilities.
    pub fn has_same_protocol_as(&self, other: &Self) -> bool {
        self.protocol_version == other.protocol_version && self.capabilities == other.capabilities
    }

    pub fn has(&self, capability: &str) -> bool {
        self.capabilities[capability].is_object()
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        let tools = self.tools.iter().map(|tool| Item::of_definition(ItemKind::Tool, tool));
        let prompts =
            self.prompts.iter().map(|prompt| Item::of_definition(ItemKind::Prompt, prompt));
        tools.chain(prompts).chain(self.instructions.as_deref().map(Item::of_instructions))
    }

    /// Copies the offer with only the items that `is_kept` accepts.
    pub fn filtered(&self, mut is_kept: impl FnMut(&Item) -> bool) -> Self {
        let mut kept = self.clone();
        kept.tools.retain(|tool| is_kept(&Item::of_definition(ItemKind::Tool, tool)));
        kept.prompts.retain(|prompt| is_kept(&Item::of_definition(ItemKind::Prompt, prompt)));
        if let Some(text) = &kept.instructions
            && !is_kept(&Item::of_instructions(text))
        {
            kept.instructions = None;
        }
        kept
    }

    /// The part of the offer that is approved when nobody reads the offer.
    pub fn without_flagged_items(&self) -> Self {
        self.filtered(|item| item.scan_finding().is_none())
    }

    /// Splits the offer into what may be served, and the items that are new or changed in meaning.
    ///
    /// What is served has the text that was approved. The addon's new text for the same meaning is
    /// not used, since a client's parser could read that text differently.
    pub fn split_by_approval(&self, approved: &Self) -> (Self, Vec<Item>) {
        if self == approved {
            return (self.clone(), Vec::new());
        }
        let approved_meanings: HashMap<_, _> =
            approved.items().map(|item| (item.id(), item.meaning)).collect();
        let mut unchanged = HashSet::new();
        let mut withheld = Vec::new();
        for item in self.items() {
            let id = item.id();
            if approved_meanings.get(&id) == Some(&item.meaning) {
                unchanged.insert(id);
            } else {
                withheld.push(item);
            }
        }
        let served = Self {
            protocol_version: self.protocol_version.clone(),
            capabilities: self.capabilities.clone(),
            ..approved.filtered(|item| unchanged.contains(&item.id()))
        };
        (served, withheld)
    }

    /// Adds the items of `previous` that this offer lacks. They stay approved, since an addon may
    /// still offer them to other clients.
    pub fn with_absent_items_of(mut self, previous: &Self) -> Self {
        let present: HashSet<_> = self.items().map(|item| item.id()).collect();
        let absent = previous.filtered(|item| !present.contains(&item.id()));
        self.tools.extend(absent.tools);
        self.prompts.extend(absent.prompts);
        self.instructions = self.instructions.or(absent.instructions);
        self
    }

    /// Lists the tools that could be taken for another addon's, because they have the name of one
    /// of that addon's tools or start with that addon's prefix.
    pub fn shadowing(&self, other_name: &str, other: &Self) -> Vec<String> {
        let other_tools: HashSet<_> = other.tool_names().collect();
        let other_prefix = format!("{other_name}__");
        self.tool_names()
            .filter(|name| other_tools.contains(name) || name.starts_with(&other_prefix))
            .collect()
    }

    fn tool_names(&self) -> impl Iterator<Item = String> {
        self.items().filter(|item| item.kind == ItemKind::Tool).map(|item| item.name)
    }
}
