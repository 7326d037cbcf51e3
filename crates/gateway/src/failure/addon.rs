//! Why an addon that the rules allow gave no usable answer.

use std::sync::Arc;

use stockade_diagnostics::explain;
use stockade_mcp::broken::Fault;

use super::crash::Crash;

#[derive(Debug, Clone, thiserror::Error)]
pub enum AddonFailure {
    #[error("was changed or removed during the call")]
    Replaced,
    #[error("was stopped with the gateway")]
    GatewayStopped,
    #[error("has changed what it offers; list it again")]
    OfferChanged,
    #[error("has a broken record: {}", explain(&**.0))]
    BrokenSavedOffer(Arc<stockade_store::Error>),
    #[error("{0}")]
    Crashed(Arc<Crash>),
    #[error("keeps failing, and is retried in {seconds} s. It {crash}")]
    KeepsFailing { seconds: u64, crash: Arc<Crash> },
    #[error("is not reading the calls that it already has")]
    NotReading,
    #[error(
        "did not answer within {seconds} s (`call_timeout_secs`){}",
        denial_note.as_ref().map(|note| format!("\n{note}")).unwrap_or_default()
    )]
    TimedOut { seconds: u64, denial_note: Option<String> },
    #[error("gave an answer that {0}")]
    BrokenAnswer(Fault),
    #[error("answered with errors that name no request; its log has them")]
    UnaddressedErrors,
    /// A request did not get through to a remote addon. The message is masked.
    #[error("failed: {message}")]
    Unreachable { message: String },
    #[error("answered with a task that has no usable id")]
    TaskWithoutId,
    #[error("made a task, but too many are open; wait for one to end, or cancel one")]
    TooManyTasks,
    #[error("asked a question for its task that the client did not answer")]
    TaskUnanswered,
    #[error("asked a question for its task, and the answer was withheld: it holds a marker")]
    TaskAnswerWithheld,
    #[error("lost its session with the server while the task ran; the work may be partly done")]
    TaskLost,
    #[error(transparent)]
    Question(#[from] QuestionError),
}

impl AddonFailure {
    /// Whether the failure may go away with nothing edited.
    pub(crate) fn is_passing(&self) -> bool {
        match self {
            Self::BrokenSavedOffer(error) => stockade_store::is_passing(&**error),
            Self::Crashed(crash) => crash.is_passing(),
            _ => false,
        }
    }
}

/// Why an addon's question is not put to a client.
#[derive(Debug, Clone, thiserror::Error)]
pub enum QuestionError {
    #[error("may not use the client's model; add it again with --allow-sampling")]
    SamplingNotGranted,
    #[error("asked for something that Stockade does not pass on")]
    UnknownMethod,
    #[error("asked a question that Stockade cannot check: {0}")]
    Unreadable(#[from] stockade_json::Error),
    #[error("can ask only while the calls that it has are all one client's")]
    NobodyToAsk,
    #[error("was still asking after {0} rounds")]
    TooManyRounds(usize),
    #[error("asked too many questions for one task")]
    TooMany,
}
