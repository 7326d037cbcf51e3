//! What is said on a control socket. The two ends may be of different releases.

use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    /// Answered with a [`GatewayStatus`].
    Status,
    /// Answered with a list of [`WaitingCall`]s, whose arguments are not shortened.
    Waiting,
    /// Answered with the text that a person is to see, or with null if no such call waits.
    Question { id: String },
    /// Answered with a [`Decided`].
    Decide { decision: Decision },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    AllowOnce { id: String },
    AllowForSession { id: String },
    Deny { id: String },
    DenyAll,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decided {
    /// `awaits_client` says that a client's own prompt is still open.
    Done {
        calls: usize,
        awaits_client: bool,
    },
    NotByAnExtension,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct GatewayStatus {
    pub pid: u32,
    /// `stdio`, `http` or `command`.
    pub transport: String,
    pub only: Option<String>,
    pub workspace: String,
    /// The gateway's own session, and then those of its clients over HTTP.
    pub sessions: Vec<SessionStatus>,
    pub addons: Vec<AddonStatus>,
    pub waiting: Vec<WaitingCall>,
    /// Why the gateway takes no new call.
    pub outage: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SessionStatus {
    pub id: String,
    pub client: Option<String>,
    /// In RFC 3339.
    pub started: String,
}

/// An addon or a plugin, as one gateway has it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AddonStatus {
    pub name: String,
    /// `addon` or `plugin`.
    pub kind: String,
    pub state: AddonState,
    /// Why it is failing, paused or withheld.
    pub problem: Option<String>,
    /// The keeper, which is the first process of the addon's tree.
    pub pid: Option<u32>,
    pub open_calls: Vec<OpenCall>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AddonState {
    /// It has no process, and gets one with its next call.
    Idle,
    Starting,
    Running,
    Stopping,
    /// It has crashed, and may not start again yet.
    Failing,
    Paused,
    Withheld,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OpenCall {
    pub session: String,
    /// The tool's own name, or the method of a request that calls no tool.
    pub tool: String,
    pub seconds: u64,
}

/// A call that waits for a person.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct WaitingCall {
    pub id: String,
    pub session: String,
    pub client: Option<String>,
    pub addon: String,
    pub tool: String,
    /// The JSON that will be sent, as inert text with secrets masked. A status shortens it.
    pub arguments: String,
    pub why: String,
    /// Where the person is asked: `client` or `terminal`.
    pub via: String,
    /// In RFC 3339.
    pub since: String,
}

impl AddonState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Idle => "idle",
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Stopping => "stopping",
            Self::Failing => "failing",
            Self::Paused => "paused",
            Self::Withheld => "withheld",
        }
    }
}
