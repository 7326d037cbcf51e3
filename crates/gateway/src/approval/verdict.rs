//! How a call's wait for a person has ended.

use std::time::Duration;

use crate::failure::NotApproved;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Once,
    Session,
    Denied,
    /// The client has closed its prompt without a choice.
    Dismissed,
    /// The client has answered with an error, or with nonsense.
    Unreadable,
    TimedOut,
    /// The call was cancelled, or its client has gone.
    Cancelled,
}

impl Verdict {
    /// As the audit log has it.
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Once => "once",
            Self::Session => "session",
            Self::Denied => "denied",
            Self::Unreadable | Self::TimedOut => "unanswered",
            Self::Dismissed | Self::Cancelled => "cancelled",
        }
    }

    pub(crate) fn allows(self) -> bool {
        matches!(self, Self::Once | Self::Session)
    }

    /// `None` if the call may go ahead. `limit` is the time for which it could wait.
    pub(crate) fn refusal(self, limit: Duration) -> Option<NotApproved> {
        match self {
            Self::Once | Self::Session => None,
            Self::Denied => Some(NotApproved::Denied),
            Self::Dismissed => Some(NotApproved::Dismissed),
            Self::Unreadable => Some(NotApproved::Unreadable),
            Self::TimedOut => Some(NotApproved::TimedOut { seconds: limit.as_secs() }),
            Self::Cancelled => Some(NotApproved::ClientGone),
        }
    }
}
