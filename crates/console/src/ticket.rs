//! What the human is shown, and what their decision is bound to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stockade_manifest::oracle::{Input, Meaning, Typed};
use stockade_types::sha256_hex;

use crate::protocol::Identity;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requester {
    pub uid: u32,
    pub gid: u32,
    pub pid: u32,
    pub account: Option<String>,
    pub program: Option<String>,
    /// Whether it is the console's own account, or root.
    pub can_bypass_console: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub identity: Identity,
    pub meaning: Meaning,
    /// From each input to its placeholder.
    pub bindings: BTreeMap<String, String>,
    pub manifest_sha256: String,
    /// For a bundled oracle, that of Stockade itself.
    pub binary_sha256: String,
}

/// Nothing in it depends on the file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub id: String,
    pub requester: Requester,
    pub intent: String,
    pub source: String,
    pub production: bool,
    pub key: String,
    pub handle: Option<String>,
    pub questions: Vec<Question>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub plan: Plan,
    /// The SHA-256 of its content, or why it cannot be read.
    pub file: Result<String, String>,
    /// Typed values are sealed to this. Its private half ends with the decision.
    pub one_use_key: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub terms: Terms,
    /// The answers left for the file, and for the handle.
    pub file_budget: u64,
    pub handle_budget: u64,
    /// The plan's placeholders whose values were typed earlier, and whether each still fits.
    pub known: BTreeMap<String, bool>,
}

pub enum Verdict {
    /// With the values of the placeholders that were not known.
    Approve(Typed),
    /// With a reason, for the audit log alone.
    Deny(String),
}

impl Question {
    /// The question with the agent's placeholders in place of the oracle's inputs.
    pub fn as_asked(&self) -> String {
        let mut parts = self.meaning.question.split("${");
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |text, part| {
            let (input, rest) = part.split_once('}').unwrap_or((part, ""));
            format!("{text}${{{}}}{rest}", self.bindings.get(input).map_or(input, String::as_str))
        })
    }

    /// Each input, with its placeholder.
    pub(crate) fn slots(&self) -> impl Iterator<Item = (&String, &Input)> {
        self.meaning
            .inputs
            .iter()
            .filter_map(|input| Some((self.bindings.get(&input.name)?, input)))
    }
}

impl Plan {
    /// Each pair of an oracle and a placeholder is one answer, as is an oracle that has none.
    pub fn cost(&self) -> u64 {
        let cost = |one: &Question| one.bindings.values().collect::<BTreeSet<_>>().len().max(1);
        self.questions.iter().map(cost).sum::<usize>() as u64
    }

    /// Each placeholder, with the inputs that its value has to fit.
    pub fn placeholders(&self) -> BTreeMap<&String, Vec<&Input>> {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for (placeholder, input) in self.questions.iter().flat_map(Question::slots) {
            all.entry(placeholder).or_default().push(input);
        }
        all
    }
}

impl Terms {
    pub fn sha256(&self) -> String {
        sha256_hex(serde_json::to_vec(self).unwrap_or_default())
    }
}
