//! All that an addon shows the model before any call: its tools, prompts and instructions.

mod scan;

use std::collections::{HashMap, HashSet};

pub use self::scan::Suspicion;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use stockade_json::{Object, check_unique_keys, to_value};

pub type Definitions = Vec<Box<RawValue>>;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    /// The revision that it speaks, so that it need not be probed again.
    pub protocol_version: String,
    pub capabilities: Value,
    pub instructions: Option<String>,
    /// As it wrote them.
    pub tools: Definitions,
    pub prompts: Definitions,
}

/// One thing in an offer.
#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    /// `tool`, `prompt` or `instructions`.
    pub kind: &'static str,
    /// Empty for the instructions.
    pub name: String,
    pub meaning: Value,
}

impl Item {
    /// The meaning of one that parsers may read in different ways is its very text.
    fn of(kind: &'static str, definition: &RawValue) -> Self {
        let json = definition.get();
        let name = Object::parse(json).unwrap_or_default().string("name").unwrap_or_default();
        let parsed = check_unique_keys(json).and_then(|()| to_value(json));
        let mut meaning = parsed.unwrap_or_else(|_| Value::from(json));
        sort_sets(&mut meaning);
        Self { kind, name, meaning }
    }

    fn instructions(text: &str) -> Self {
        Self { kind: "instructions", name: String::new(), meaning: text.into() }
    }

    pub fn title(&self) -> String {
        if self.name.is_empty() {
            format!("its {}", self.kind)
        } else {
            format!("{} `{}`", self.kind, self.name)
        }
    }
}

/// Some servers write these in a new order each time. Objects compare in any order as it is.
fn sort_sets(value: &mut Value) {
    for (key, inner) in value.as_object_mut().into_iter().flatten() {
        match inner {
            Value::Array(set) if matches!(key.as_str(), "required" | "enum" | "type") => {
                set.sort_by_cached_key(Value::to_string)
            }
            Value::Array(all) => all.iter_mut().for_each(sort_sets),
            other => sort_sets(other),
        }
    }
}

impl PartialEq for Offer {
    fn eq(&self, other: &Self) -> bool {
        let same = |a: &Definitions, b: &Definitions| {
            a.iter().map(|one| one.get()).eq(b.iter().map(|one| one.get()))
        };
        self.speaks_like(other)
            && self.instructions == other.instructions
            && same(&self.tools, &other.tools)
            && same(&self.prompts, &other.prompts)
    }
}

impl Offer {
    pub fn speaks_like(&self, other: &Self) -> bool {
        (&self.protocol_version, &self.capabilities)
            == (&other.protocol_version, &other.capabilities)
    }

    pub fn has(&self, capability: &str) -> bool {
        self.capabilities[capability].is_object()
    }

    pub fn items(&self) -> impl Iterator<Item = Item> {
        let tools = self.tools.iter().map(|one| Item::of("tool", one));
        let prompts = self.prompts.iter().map(|one| Item::of("prompt", one));
        tools.chain(prompts).chain(self.instructions.as_deref().map(Item::instructions))
    }

    pub fn only(&self, mut is_kept: impl FnMut(&Item) -> bool) -> Self {
        let mut kept = self.clone();
        kept.tools.retain(|one| is_kept(&Item::of("tool", one)));
        kept.prompts.retain(|one| is_kept(&Item::of("prompt", one)));
        kept.instructions.take_if(|text| !is_kept(&Item::instructions(text)));
        kept
    }

    /// What may be served of it, and what is new or changed in meaning. The first is in the
    /// approved words, since two parsers could read the addon's own two ways.
    pub fn split_by_approval(&self, approved: &Self) -> (Self, Vec<Item>) {
        if self == approved {
            return (self.clone(), Vec::new());
        }
        let known: HashMap<_, _> =
            approved.items().map(|item| ((item.kind, item.name), item.meaning)).collect();
        let (mut withheld, mut offered) = (Vec::new(), HashSet::new());
        for item in self.items() {
            let key = (item.kind, item.name.clone());
            if known.get(&key) == Some(&item.meaning) {
                offered.insert(key);
            } else {
                withheld.push(item);
            }
        }
        let served = approved.only(|item| offered.contains(&(item.kind, item.name.clone())));
        let (protocol_version, capabilities) =
            (self.protocol_version.clone(), self.capabilities.clone());
        (Self { protocol_version, capabilities, ..served }, withheld)
    }

    /// This, and what was approved earlier and is absent now. An addon may offer that to other clients.
    pub fn over(mut self, earlier: &Self) -> Self {
        let own: HashSet<_> = self.items().map(|item| (item.kind, item.name)).collect();
        let rest = earlier.only(|item| !own.contains(&(item.kind, item.name.clone())));
        self.tools.extend(rest.tools);
        self.prompts.extend(rest.prompts);
        self.instructions = self.instructions.or(rest.instructions);
        self
    }
}
