//! Why the gateway did not pass a request on. The text is what the client is told.

use std::fmt::Display;

use stockade_launch::PluginFailure;
use stockade_redact::Marker;
use stockade_types::{AddonName, ExtensionId, ExtensionKind, PluginName};

use super::addon::AddonFailure;
use super::not_approved::NotApproved;
use super::reason::{Hidden, Outage, Reason, Withheld};
use crate::flow::Blocked;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("`tools/call` needs the name of a tool")]
    NoToolName,
    #[error("Unknown tool: {0}")]
    UnknownTool(String),
    #[error("Unknown prompt: {0}")]
    UnknownPrompt(String),
    #[error("stockade: `{name}` {why}")]
    HiddenTool { owner: String, name: String, why: Hidden },
    #[error("stockade: `{name}` {why}")]
    HiddenPrompt { owner: String, name: String, why: Hidden },
    #[error("stockade: `{name}` is only for its app's page")]
    OnlyForPages { owner: String, name: String },
    #[error(
        "stockade: the addons {} each have a tool `{name}`, and a page does not say whose it is. \
         Give one of them an entry of its own in the client: `stockade serve --only NAME`",
        addons.join(" and ")
    )]
    AmbiguousTool { name: String, addons: Vec<String> },
    #[error("stockade: too many tasks are open; wait for one to end, or cancel one")]
    TooManyTasks,
    #[error("stockade: `{tool}` was not called: {why}")]
    NotApproved { owner: Option<(ExtensionKind, String)>, tool: String, why: NotApproved },
    #[error("{0}")]
    Flow(Box<Blocked>),
    #[error("stockade: {0}")]
    Outage(Outage),
    #[error("stockade: {extension}")]
    Withheld { extension: Withheld, tool: String },
    /// The addon has not said what it offers, or no longer offers what was asked for.
    #[error("{}", addon_message(addon, reason))]
    NotOffered { addon: AddonName, reason: Reason },
    #[error("stockade: the call is blocked, since its guard cannot run: {plugin}")]
    BrokenHook { plugin: Withheld, tool: String },
    #[error(
        "stockade: the arguments repeat a key, so a guard and the tool could read them differently"
    )]
    RepeatedKey { plugin: PluginName, tool: String },
    #[error("stockade: blocked by plugin `{plugin}`, which {failure}")]
    Blocked { plugin: PluginName, failure: PluginFailure, tool: String },
    #[error("{}", addon_message(addon, failure))]
    Unavailable { addon: AddonName, failure: AddonFailure, tool: Option<String> },
    #[error(
        "stockade: {extension} was not called: the arguments hold {marker}, which Stockade put in \
         place of a secret. Saving that would destroy the real value. Make an edit that leaves the \
         marker's line out, or ask the user to make this one. A document may mention a marker \
         between backticks"
    )]
    ReturnsMask { extension: ExtensionId, marker: Marker, tool: Option<String> },
}

impl Refusal {
    /// Whether no extension serves a tool or a prompt of the name that was asked for.
    pub(crate) fn is_about_the_name(&self) -> bool {
        matches!(
            self,
            Self::UnknownTool(_)
                | Self::UnknownPrompt(_)
                | Self::HiddenTool { .. }
                | Self::HiddenPrompt { .. }
        )
    }

    /// Whether MCP counts this as a mistake in the request's parameters.
    pub(crate) fn is_invalid_params(&self) -> bool {
        matches!(
            self,
            Self::NoToolName
                | Self::UnknownTool(_)
                | Self::UnknownPrompt(_)
                | Self::HiddenPrompt { .. }
        )
    }
}

/// What a client is told when an addon fails.
pub(crate) fn addon_message(addon: &AddonName, why: &impl Display) -> String {
    format!("stockade: addon `{addon}` {why}")
}
