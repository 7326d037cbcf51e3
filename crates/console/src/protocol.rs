//! What crosses the agents' socket: one line of JSON each way, and then the connection ends.
//!
//! No request approves, installs or loosens, and no reply has a field for anything that comes
//! from a file, but for [`Answer::result`].

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stockade_launch::oracle::Origin;
use stockade_manifest::oracle::{Input, OracleManifest};

/// Under the time that most clients wait for a tool.
pub const LONGEST_WAIT_SECS: u64 = 45;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "method", rename_all = "snake_case")]
pub enum Request {
    Status,
    Sources,
    Oracles,
    Plan(PlanRequest),
    Run { plan_id: String, wait_secs: Option<u64> },
    Answers { handle: String },
    Release { handle: String },
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PlanRequest {
    pub source: Option<String>,
    pub key: Option<String>,
    pub handle: Option<String>,
    #[serde(alias = "plugins")]
    pub oracles: Vec<String>,
    pub intent: String,
    /// From `ORACLE.INPUT` to `${placeholder}`.
    pub inputs: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Reply {
    Progress(Progress),
    Status { version: String, limits: Limits, open_plans: Vec<String>, handles: Vec<String> },
    Sources { sources: Vec<Source> },
    Oracles { oracles: Vec<Listed> },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Progress {
    /// Waiting for the human.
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

/// Which oracle is meant, and whether it is one of Stockade's own.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub oracle: String,
    pub version: String,
    pub marketplace: String,
    pub official: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<Warning>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Warning {
    UnofficialMarketplace,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Listed {
    #[serde(flatten)]
    pub identity: Identity,
    pub question: String,
    pub one: String,
    pub zero: String,
    pub accepts: Vec<String>,
    pub inputs: Vec<Input>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answer {
    #[serde(flatten)]
    pub identity: Identity,
    /// 1, 0 or null.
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
            warning: (!origin.is_official()).then_some(Warning::UnofficialMarketplace),
        }
    }
}

impl Listed {
    pub(crate) fn of((manifest, origin): (OracleManifest, Origin)) -> Self {
        let identity = Identity::of(&manifest, &origin);
        let OracleManifest { meaning: of, accepts, .. } = manifest;
        Self {
            identity,
            question: of.question,
            one: of.one,
            zero: of.zero,
            accepts,
            inputs: of.inputs,
        }
    }
}

impl Answer {
    pub(crate) fn new(identity: Identity, answer: Option<bool>) -> Self {
        Self {
            identity,
            result: answer.map(u8::from),
            error: answer.is_none().then_some(Failure::PluginError),
        }
    }
}
