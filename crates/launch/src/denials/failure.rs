//! What is known of a failure that the sandbox may have caused.

use std::time::Instant;

/// All of its text is the addon's or its caller's, and so is only ever a clue.
pub struct Failure<'a> {
    pub kind: FailureKind,
    /// When the call or the launch began.
    pub since: Instant,
    /// The name of the tool that was called, if one was.
    pub tool: &'a str,
    pub arguments: &'a [Argument],
    /// The text of the answer.
    pub answer: &'a str,
    /// What the addon has logged from `since` on.
    pub log: &'a [String],
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// A call was answered with an error.
    Error,
    /// A call was answered as if it had worked, with text that may report a failure or quote one.
    Unflagged,
    /// A call got no answer in time.
    TimedOut,
    /// The process ended or hung after it had started.
    Crash,
    /// The process did not get as far as taking calls.
    Start,
    /// A command of `stockade run` ended with this status. Its output is not seen.
    Command { status: u8 },
}

/// One string among a call's arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Argument {
    /// The nearest key before it, which may tell what the string is for.
    pub key: String,
    pub value: String,
}
