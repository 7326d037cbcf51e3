//! What the person is shown, and what the person's decision is bound to.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stockade_manifest::oracle::{Input, InputValues, Meaning};
use stockade_types::Sha256Hash;

use crate::protocol::Identity;
use crate::requester::Requester;

/// One oracle, as a plan asks it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub identity: Identity,
    pub meaning: Meaning,
    /// The agent's placeholder for each of the oracle's inputs, by the input's name.
    pub bindings: BTreeMap<String, String>,
    pub manifest_sha256: Sha256Hash,
    /// The hash of the oracle's binary. A bundled oracle's binary is Stockade itself.
    pub binary_sha256: Sha256Hash,
}

/// An agent's checked request. Nothing in a plan depends on the file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    pub id: String,
    pub requester: Requester,
    /// The agent's own words on why it asks.
    pub intent: String,
    pub source: String,
    /// Whether the source is marked as a production source.
    pub production: bool,
    /// The file's path within the source.
    pub key: String,
    /// The handle's id, if the plan is about a handle's copy of the file.
    pub handle: Option<String>,
    pub questions: Vec<Question>,
}

/// All that a decision is bound to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    pub plan: Plan,
    pub file: FileState,
    /// The public key to which an approver seals the typed values. The console drops the private
    /// key when the plan is decided.
    pub one_use_key: String,
}

/// What the console found when it read a plan's file. Approvers' signatures cover the serde names.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum FileState {
    #[serde(rename = "Ok")]
    Hashed(Sha256Hash),
    /// The message says why the file cannot be read.
    #[serde(rename = "Err")]
    Unreadable(String),
}

/// The terms, and the facts that help the person to decide.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ticket {
    pub terms: Terms,
    /// The answers that are left for the file.
    pub file_budget: u64,
    /// The answers that are left for the handle.
    pub handle_budget: u64,
    /// The plan's placeholders whose values were typed for an earlier plan, and whether each value
    /// fits this plan's inputs.
    #[serde(rename = "known")]
    pub remembered: BTreeMap<String, bool>,
    /// The plan's oracles that have answered about this content before.
    #[serde(default)]
    pub repeats: Vec<String>,
}

impl Ticket {
    /// The answers that the file would be charged for.
    pub fn file_cost(&self) -> u64 {
        self.terms.plan.cost().saturating_sub(self.repeats.len() as u64)
    }
}

pub enum Verdict {
    /// An approval, with a value for each placeholder that is not in [`Ticket::remembered`].
    Approve(InputValues),
    /// A refusal, with a reason that goes only to the audit log.
    Deny(String),
}

impl Question {
    /// The question's text, with the agent's placeholders in place of the oracle's inputs.
    pub fn as_asked(&self) -> String {
        let mut parts = self.meaning.question.split("${");
        let mut text = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (input, rest) = part.split_once('}').unwrap_or((part, ""));
            let placeholder = self.bindings.get(input).map_or(input, String::as_str);
            text += &format!("${{{placeholder}}}{rest}");
        }
        text
    }

    /// Takes values by placeholder, and returns this oracle's values by input.
    pub(crate) fn input_values(&self, values: &InputValues) -> InputValues {
        let mut input_values = InputValues::new();
        for (placeholder, input) in self.bound_inputs() {
            if let Some(value) = values.get(placeholder) {
                input_values.insert(input.name.clone(), value.clone());
            }
        }
        input_values
    }

    /// Each of the oracle's inputs, paired with its placeholder.
    fn bound_inputs(&self) -> impl Iterator<Item = (&String, &Input)> {
        let inputs = self.meaning.inputs.iter();
        inputs.filter_map(|input| Some((self.bindings.get(&input.name)?, input)))
    }

    /// One answer for each distinct placeholder, and at least one.
    fn cost(&self) -> u64 {
        let placeholders: BTreeSet<_> = self.bindings.values().collect();
        placeholders.len().max(1) as u64
    }
}

impl Plan {
    /// The answers that the plan uses up: one for each pair of an oracle and a placeholder, and
    /// one for each oracle without a placeholder.
    pub fn cost(&self) -> u64 {
        self.questions.iter().map(Question::cost).sum()
    }

    /// Each placeholder, with the inputs that its value has to fit.
    pub fn placeholders(&self) -> BTreeMap<&String, Vec<&Input>> {
        let mut placeholders = BTreeMap::<_, Vec<_>>::new();
        for (placeholder, input) in self.questions.iter().flat_map(Question::bound_inputs) {
            placeholders.entry(placeholder).or_default().push(input);
        }
        placeholders
    }
}

impl Terms {
    /// The hash by which a decision names these terms.
    pub fn sha256(&self) -> Sha256Hash {
        Sha256Hash::of(serde_json::to_vec(self).unwrap_or_default())
    }

    /// The hash of the file's content, or `None` if the file cannot be read.
    pub(crate) fn file_sha256(&self) -> Option<Sha256Hash> {
        match self.file {
            FileState::Hashed(hash) => Some(hash),
            FileState::Unreadable(_) => None,
        }
    }
}
