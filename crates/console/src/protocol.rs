//! What crosses the agents' socket: one line of JSON each way, and then the connection ends.
//!
//! No request can approve a plan, install an oracle or loosen a limit. [`Answer::result`] is the
//! only field of any reply that comes from a file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stockade_launch::oracle::Origin;
use stockade_manifest::oracle::{Input, Meaning, OracleManifest};

/// The longest that a `Run` request waits. Most MCP clients wait longer than this for a tool.
pub const MAX_WAIT_SECS: u64 = 45;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Request {
    Status,
    Sources,
    Oracles,
    Plan(PlanRequest),
    /// Waits for a plan's outcome, and starts the plan's run once the plan is approved.
    Run {
        plan_id: String,
        wait_secs: Option<u64>,
    },
    /// Repeats the answers that a handle has given.
    Answers {
        handle: String,
    },
    /// Drops a handle and its copy of the file.
    Release {
        handle: String,
    },
}

/// Questions about one file, which is named by `source` and `key`, or else by `handle`.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlanRequest {
    pub source: Option<String>,
    pub key: Option<String>,
    pub handle: Option<String>,
    #[serde(alias = "plugins")]
    pub oracles: Vec<String>,
    pub intent: String,
    /// The `${placeholder}` for each `ORACLE.INPUT`. The person types the values.
    pub inputs: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reply {
    Progress(Progress),
    Status { version: String, limits: Limits, open_plans: Vec<String>, handles: Vec<String> },
    Sources { sources: Vec<Source> },
    Oracles { oracles: Vec<ListedOracle> },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Progress {
    /// The plan waits for a person's decision.
    Pending {
        plan_id: String,
    },
    Running {
        plan_id: String,
    },
    Answered {
        handle: String,
        answers: Vec<Answer>,
    },
    Released {
        handle: String,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Limits {
    pub max_plugins_per_handle: u64,
    pub max_answers_per_file: u64,
    pub handle_ttl_secs: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub production: bool,
}

/// An oracle's name, version and origin.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub oracle: String,
    pub version: String,
    pub marketplace: String,
    /// Whether the oracle is one of Stockade's own.
    pub official: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<Warning>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warning {
    UnofficialMarketplace,
}

/// An oracle that an agent can ask.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListedOracle {
    #[serde(flatten)]
    pub identity: Identity,
    pub question: String,
    /// What the answer 1 means.
    pub one: String,
    /// What the answer 0 means.
    pub zero: String,
    pub accepts: Vec<String>,
    pub inputs: Vec<Input>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    pub identity: Identity,
    /// 1 or 0, if the oracle answered.
    pub result: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

/// All that an agent learns of a run that gave no answer.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    PluginError,
}

impl Identity {
    pub fn of(manifest: &OracleManifest, origin: &Origin) -> Self {
        Self {
            oracle: manifest.name.to_string(),
            version: manifest.version.clone(),
            marketplace: origin.label().to_owned(),
            official: origin.is_official(),
            warning: if origin.is_official() { None } else { Some(Warning::UnofficialMarketplace) },
        }
    }
}

impl ListedOracle {
    pub(crate) fn of(manifest: OracleManifest, origin: &Origin) -> Self {
        let identity = Identity::of(&manifest, origin);
        let Meaning { question, one, zero, inputs, .. } = manifest.meaning;
        Self { identity, question, one, zero, accepts: manifest.accepts, inputs }
    }
}

impl Answer {
    pub(crate) fn new(identity: Identity, answer: Option<bool>) -> Self {
        Self {
            identity,
            result: answer.map(u8::from),
            error: if answer.is_some() { None } else { Some(Failure::PluginError) },
        }
    }
}
