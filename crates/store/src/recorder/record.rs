//! What a gateway hands to the recorder.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use stockade_diagnostics::text;

use crate::audit::{Dated, Event, members};

const MAX_TOOL_NAME_LENGTH: usize = 200;

/// A tool, by the name that its extension gives it.
#[derive(Debug, PartialEq, Eq)]
pub struct ToolId {
    pub(super) owner: String,
    pub(super) tool: String,
    /// The members that all of this tool's records start with. They are serialised only once.
    members: String,
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "call")]
struct CallEvent<'a> {
    addon: &'a str,
    tool: &'a str,
    output: &'static str,
}

impl Event for CallEvent<'_> {}

impl ToolId {
    pub fn new(owner: &str, tool: &str) -> Self {
        let tool = text::shorten(tool, MAX_TOOL_NAME_LENGTH).into_owned();
        let members = members(&CallEvent { addon: owner, tool: &tool, output: "untrusted" });
        Self { owner: owner.to_owned(), tool, members }
    }

    /// The name of the extension that has the tool.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    pub fn name(&self) -> &str {
        &self.tool
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    /// The tool answered with an error.
    Error,
    /// No usable answer came.
    Failed,
    Cancelled,
}

impl Outcome {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

#[derive(Debug)]
pub struct CallRecord {
    pub tool: Arc<ToolId>,
    pub outcome: Outcome,
    /// The size of the answer.
    pub bytes: usize,
    pub took: Duration,
    /// How many secrets were masked in the answer.
    pub masked: u32,
    /// An excerpt, if the settings ask for one.
    pub arguments: Option<Box<str>>,
    /// Whether the call counts towards the usage figures.
    pub is_metered: bool,
}

pub(super) enum Record {
    Call(CallRecord),
    Event { members: String },
}

pub(super) struct Timed {
    pub(super) time: SystemTime,
    pub(super) record: Record,
}

impl Dated for Timed {
    fn time(&self) -> SystemTime {
        self.time
    }

    fn write_members(&self, out: &mut Vec<u8>) {
        let call = match &self.record {
            Record::Event { members } => return out.extend_from_slice(members.as_bytes()),
            Record::Call(call) => call,
        };
        out.extend_from_slice(call.tool.members.as_bytes());
        // This runs for every call, so it avoids the cost of `write!`.
        out.extend_from_slice(br#","outcome":""#);
        out.extend_from_slice(call.outcome.label().as_bytes());
        out.extend_from_slice(br#"","bytes":"#);
        let _ = serde_json::to_writer(&mut *out, &call.bytes);
        out.extend_from_slice(br#","ms":"#);
        let _ = serde_json::to_writer(&mut *out, &(call.took.as_millis() as u64));
        if call.masked > 0 {
            out.extend_from_slice(br#","redacted":true,"masked":"#);
            let _ = serde_json::to_writer(&mut *out, &call.masked);
        }
        if let Some(arguments) = &call.arguments {
            out.extend_from_slice(br#","arguments":"#);
            let _ = serde_json::to_writer(&mut *out, arguments);
        }
    }
}
