//! Why a call waits for a person, and what that person has allowed.

use std::fmt;

use super::inert;
use crate::table::Definition;

#[derive(Debug, Clone)]
pub(crate) enum Reason {
    /// `place` completes "tools.ask in …".
    ToolsAsk { pattern: String, place: String },
    /// The call meets the flow rule. The story is one sentence.
    Flow { story: String },
}

impl Reason {
    pub(super) fn is_flow(&self) -> bool {
        matches!(self, Self::Flow { .. })
    }

    /// The kind of reason, as the audit log has it. An answer covers every reason of its kinds.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::ToolsAsk { .. } => "tools.ask",
            Self::Flow { .. } => "flow",
        }
    }
}

/// One sentence of inert text.
impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ToolsAsk { pattern, place } => {
                write!(f, "tools.ask in {} has {}.", inert::prose(place), inert::name(pattern))
            }
            Self::Flow { story } => write!(f, "{}.", inert::prose(story.trim_end_matches('.'))),
        }
    }
}

/// What a person has allowed for one call: the tool's full name, with each kind of reason.
#[derive(Clone, Default)]
pub(crate) struct Approved(Vec<(String, &'static str)>);

impl Approved {
    pub(crate) fn add(&mut self, tool: &Definition, reasons: &[Reason]) {
        self.0.extend(reasons.iter().map(|reason| (tool.full_name.clone(), reason.kind())));
    }

    pub(crate) fn covers(&self, tool: &Definition, reason: &Reason) -> bool {
        self.0.iter().any(|(name, kind)| *name == tool.full_name && *kind == reason.kind())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
