//! How a run of a plugin's command ended.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use stockade_diagnostics::explain;
use stockade_redact::Redactor;
use stockade_sandbox::{Exit, Report};

use crate::Error;

/// One run that is over.
#[derive(Default)]
pub struct PluginOutcome {
    /// What the command printed, which is not masked yet.
    pub stdout: String,
    /// A redactor that knows the run's secrets, or `None` if the rules turn masking off.
    pub redactor: Option<Redactor>,
    pub failure: Option<PluginFailure>,
    /// How the run was confined, or `None` if the command never started.
    pub report: Option<Report>,
    pub took: Duration,
}

impl PluginOutcome {
    pub fn masked_stdout(&self) -> Cow<'_, str> {
        masked(self.redactor.as_ref(), &self.stdout)
    }
}

/// Leaves out the output, which is not masked yet.
impl fmt::Debug for PluginOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PluginOutcome")
            .field("failure", &self.failure)
            .field("took", &self.took)
            .finish_non_exhaustive()
    }
}

/// Why a run did not succeed. The caller puts the plugin's name before the message.
#[derive(Debug, thiserror::Error)]
pub enum PluginFailure {
    #[error("could not start: {}", explain(.0))]
    NotStarted(Error),
    #[error("was changed, removed or revoked during the call")]
    Withdrawn,
    /// `stderr` is masked and shortened.
    #[error("{ending}{}{stderr}", if stderr.is_empty() { "" } else { ": " })]
    Ended { ending: Ending, stderr: String, was_masked: bool },
}

impl PluginFailure {
    /// Whether a secret was masked in the message.
    pub fn was_masked(&self) -> bool {
        matches!(self, Self::Ended { was_masked: true, .. })
    }
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Ending {
    #[error("ended with {0}")]
    Exited(Exit),
    #[error("timed out after {timeout_ms} ms (`timeout_ms`)")]
    TimedOut { timeout_ms: u64 },
    #[error("wrote more than the limit of {limit} bytes (`gateway.max_message_size`)")]
    TooMuchOutput { limit: usize },
    #[error("was called off")]
    Cancelled,
}

pub(super) fn masked<'t>(redactor: Option<&Redactor>, text: &'t str) -> Cow<'t, str> {
    match redactor {
        Some(redactor) => redactor.text(text),
        None => text.into(),
    }
}
