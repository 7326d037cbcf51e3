//! The ways in which a call can end.

use serde_json::Value;
use stockade_launch::{Denials, PluginOutcome};
use stockade_mcp::message::Response;
use stockade_mcp::revision::Era;
use stockade_policy::server::ServerEntry;
use stockade_redact::Redactor;
use stockade_types::{AddonName, PluginName};
use tokio::time::Instant;

use crate::failure::{Reason, Refusal};

/// What an extension said is not yet masked or checked here.
pub(crate) enum Ending<'a> {
    Refused(Refusal),
    AddonAnswered(&'a Response<'a>, Origin<'a>),
    AddonFailed(&'a AddonName, &'a Reason),
    PluginRan(&'a PluginName, &'a PluginOutcome),
    /// The console's answer, or its refusal.
    ConsoleAnswered(Result<Value, Value>),
}

/// The running addon that an answer came from.
pub(crate) struct Origin<'a> {
    pub(crate) entry: &'a ServerEntry,
    pub(crate) era: Era,
    /// `None` if the rules turn masking off for this addon.
    pub(crate) redactor: Option<&'a Redactor>,
    pub(crate) denials: &'a Denials,
    /// Returns what the addon has logged from a moment on.
    pub(crate) logged_since: &'a dyn Fn(Instant) -> Vec<String>,
}
