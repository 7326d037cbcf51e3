//! An addon's lists of resources. They need no approval, and are saved only so that a client can be
//! shown them while the addon is not running.

use serde::{Deserialize, Serialize};

use super::Definitions;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ResourceKind {
    Resources,
    Templates,
}

impl ResourceKind {
    pub const ALL: [Self; 2] = [Self::Resources, Self::Templates];

    /// The method that asks for the list.
    pub fn method(self) -> &'static str {
        match self {
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The key of the list in that method's result.
    pub fn key(self) -> &'static str {
        match self {
            Self::Resources => "resources",
            Self::Templates => "resourceTemplates",
        }
    }
}

/// One list, as an addon gave it in one workspace and one era.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ResourceList {
    pub kind: ResourceKind,
    pub is_modern: bool,
    pub workspace: String,
    /// Whether the addon had a client's roots, and so may have listed that client's files.
    #[serde(default)]
    pub had_roots: bool,
    pub items: Definitions,
    #[serde(default)]
    pub quirks: ListQuirks,
}

/// What was odd when the addon was last asked for a list.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListQuirks {
    /// Worded for the user.
    pub notes: Vec<String>,
    pub was_unanswered: bool,
}

impl ListQuirks {
    pub fn unanswered(kind: ResourceKind) -> Self {
        let note = format!("it did not answer `{}` in time", kind.method());
        Self { notes: vec![note], was_unanswered: true }
    }
}

impl ResourceList {
    /// Whether one list takes the place of the other.
    pub fn is_version_of(&self, other: &Self) -> bool {
        self.kind == other.kind
            && self.is_modern == other.is_modern
            && self.workspace == other.workspace
    }

    pub fn has_same_items_as(&self, other: &Self) -> bool {
        super::have_same_text(&self.items, &other.items) && self.quirks == other.quirks
    }

    pub fn bytes(&self) -> usize {
        self.items.iter().map(|item| item.get().len()).sum()
    }
}
