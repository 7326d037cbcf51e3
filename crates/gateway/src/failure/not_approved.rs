//! Why a call that needs a person's approval was not made. The text is written for the model.

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub(crate) enum NotApproved {
    #[error("the user denied it. Do not try it again, or in another way, unless they ask you to")]
    Denied,
    #[error(
        "it needs the user's approval, and the client closed the question without an answer. If \
         the user saw none, they can run `stockade config set approvals.via terminal` and answer \
         with `stockade requests`"
    )]
    Dismissed,
    #[error(
        "it needs the user's approval, and the client gave no answer that could be read. The user \
         can run `stockade config set approvals.via terminal` and answer with `stockade requests`"
    )]
    Unreadable,
    #[error(
        "it needs the user's approval, and no answer came within {seconds} s \
         (approvals.timeout_secs). Tell the user. While a call waits, they can find it with \
         `stockade requests` in a terminal, and let it through with `stockade requests allow ID`"
    )]
    TimedOut { seconds: u64 },
    #[error("it needs the user's approval, and its client has gone")]
    ClientGone,
    #[error(
        "it needs the user's approval, and too many calls wait for that already (the limit is \
         {limit}). The user can answer them with `stockade requests`, or refuse them with \
         `stockade requests deny --all`"
    )]
    TooManyWaiting { limit: usize },
    #[error(
        "it needs the user's approval, and the calls that wait for that may take at most \
         {mebibytes} MiB together. Send less, or have the user answer the others with \
         `stockade requests`"
    )]
    TooManyBytes { mebibytes: usize },
    #[error("its arguments repeat a key, so the user and the tool could read them differently")]
    RepeatedKey,
    #[error("it is not the call that the user was asked about. Make the call afresh")]
    Changed,
    #[error("the answer is to no open question, and one answer covers one call. Make it afresh")]
    UnknownQuestion,
    #[error("it needs the user's approval, and the system gave no random number to name it by")]
    NoRandomness,
}

impl NotApproved {
    /// As the audit log has it.
    pub(crate) fn label(self) -> &'static str {
        match self {
            Self::TooManyWaiting { .. } | Self::TooManyBytes { .. } => "too_many_waiting",
            Self::RepeatedKey => "invalid",
            _ => "not_approved",
        }
    }
}
