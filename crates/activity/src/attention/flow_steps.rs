//! The three steps of a flow's story.

use serde::Serialize;

use crate::record::{Details, present};

/// A source is `None` if the session's state was lost.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct FlowSteps {
    pub untrusted: Option<FlowSource>,
    pub private: Option<FlowSource>,
    /// The host that the call would send to, if that is known.
    pub to: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct FlowSource {
    pub addon: String,
    pub tool: String,
    /// The path or the address that the call named.
    pub what: Option<String>,
}

impl FlowSteps {
    pub(super) fn of(details: &Details<'_>) -> Self {
        Self {
            untrusted: FlowSource::of(&details.inner("untrusted")),
            private: FlowSource::of(&details.inner("private")),
            to: present(&details.text("to")),
        }
    }
}

impl FlowSource {
    fn of(details: &Details<'_>) -> Option<Self> {
        let addon = present(&details.text("addon"))?;
        Some(Self { addon, tool: details.text("tool"), what: present(&details.text("what")) })
    }
}
