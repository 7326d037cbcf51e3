//! The sentence that says why a request meets the rule, and what a refusal adds to it.

use std::fmt;

use stockade_redact::Redactor;
use stockade_store::ToolId;
use stockade_types::ExtensionKind;

use super::labels::Callee;
use super::memory::Sources;
use super::places::Places;
use super::source::{inert, inert_name};

const MAX_HOST_CHARS: usize = 100;

pub(super) struct Story<'a> {
    /// The error says why the session's state is lost.
    sources: Result<&'a Sources, &'a str>,
    tool: &'a ToolId,
    host: Option<String>,
    has_other_hosts: bool,
}

impl<'a> Story<'a> {
    pub(super) fn new(
        redactor: &Redactor,
        sources: Result<&'a Sources, &'a str>,
        callee: &Callee<'a>,
        places: Option<&Places>,
    ) -> Self {
        let host = match places.and_then(Places::host) {
            // A host's name can itself carry a secret.
            Some(host) => Some(inert(&redactor.text(host), MAX_HOST_CHARS)),
            None => callee.only_host().map(|host| host.to_string()),
        };
        let has_other_hosts = places.is_some_and(|places| places.has_other_hosts);
        Self { sources, tool: &callee.definition().id, host, has_other_hosts }
    }

    pub(super) fn host(&self) -> Option<&str> {
        self.host.as_deref()
    }
}

impl fmt::Display for Story<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sources {
            Ok(Sources { private, untrusted, .. }) => {
                f.write_str("This session took in ")?;
                untrusted.describe(f, "untrusted content")?;
                f.write_str(" and read ")?;
                private.describe(f, "private data")?;
            }
            Err(cause) => write!(
                f,
                "This session's state {cause}, so until the client is restarted it counts as \
                 having read private data and untrusted content"
            )?,
        }
        let (addon, tool) = (self.tool.owner(), inert_name(self.tool.name()));
        write!(f, ", and this call to {addon} (`{tool}`) would send ")?;
        match &self.host {
            Some(host) if self.has_other_hosts => write!(f, "to `{host}` or another host."),
            Some(host) => write!(f, "to `{host}`."),
            None => f.write_str("its arguments out."),
        }
    }
}

/// A request that the rule has stopped.
#[derive(Debug)]
pub(crate) struct Blocked {
    pub(crate) kind: ExtensionKind,
    pub(crate) owner: String,
    /// The tool's full name.
    pub(crate) tool: String,
    pub(super) story: String,
    pub(super) is_state_lost: bool,
    /// Whether an organisation has set the mode.
    pub(super) is_required: bool,
    /// Whether `ask` would put such a request to a person.
    pub(super) could_ask: bool,
}

impl fmt::Display for Blocked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "stockade: blocked by the flow rule. {} Nothing was sent. Do not try another way, but \
             tell the user, who can restart the client for a new session",
            self.story
        )?;
        if self.is_required {
            return f.write_str("; their organisation requires this rule");
        }
        if self.could_ask {
            f.write_str(", or be asked instead: `stockade config set flow.mode ask`")?;
        }
        if !self.is_state_lost {
            let (kind, owner) = (self.kind.label(), &self.owner);
            write!(f, ". `stockade {kind} info {owner}` shows its labels")?;
        }
        Ok(())
    }
}
