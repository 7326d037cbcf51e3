//! Why an addon's process did not start, or ended when it should not have.

use std::{fmt, io};

use stockade_diagnostics::{explain, text};
use stockade_launch::Exit;
use stockade_mcp::code;
use stockade_mcp::tool::MAX_TOOLS;
use stockade_store::is_passing;

const MAX_QUOTED_LINE_LENGTH: usize = 300;

#[derive(Debug)]
pub struct Crash {
    pub cause: CrashCause,
    /// The last lines of the addon's standard error and the errors before them, already masked.
    pub last_output: Vec<String>,
    /// What the sandbox denied the addon shortly before.
    pub denial_note: Option<String>,
}

impl Crash {
    pub(super) fn without_denial_note(&self) -> String {
        let mut message = self.cause.to_string();
        if !self.last_output.is_empty() {
            message += ". Its last output:";
        }
        for line in &self.last_output {
            message += &format!("\n  {}", text::shorten(line, MAX_QUOTED_LINE_LENGTH));
        }
        message
    }

    /// Whether the machine was short of something, which is no fault of the addon's.
    pub(crate) fn is_passing(&self) -> bool {
        match &self.cause {
            CrashCause::NotStarted(StartError::Io(error)) => is_passing(error),
            CrashCause::NotStarted(error) => is_passing(error),
            _ => false,
        }
    }

    /// Whether a remote addon refused to start a session without a login.
    pub(super) fn needs_login(&self) -> bool {
        matches!(
            self.cause,
            CrashCause::NotStarted(StartError::Handshake(HandshakeError::Unreachable {
                code: code::LOGIN_NEEDED,
                ..
            }))
        )
    }
}

impl From<CrashCause> for Crash {
    fn from(cause: CrashCause) -> Self {
        Self { cause, last_output: Vec::new(), denial_note: None }
    }
}

impl fmt::Display for Crash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.without_denial_note())?;
        if let Some(note) = &self.denial_note {
            write!(f, "\n{note}")?;
        }
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CrashCause {
    #[error("could not start: {0}")]
    NotStarted(StartError),
    #[error("did not start within {seconds} s (`start_timeout_secs`)")]
    StartTimedOut { seconds: u64 },
    #[error("stopped{} before it had started", with_status(*.0))]
    ExitedWhileStarting(Option<Exit>),
    #[error("stopped{}", with_status(*.0))]
    Exited(Option<Exit>),
    #[error("stopped answering, and was ended")]
    Hung,
}

/// A remote addon has no exit status.
fn with_status(exit: Option<Exit>) -> String {
    exit.map(|exit| format!(" with {exit}")).unwrap_or_default()
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("{}", explain(.0))]
    Launch(#[from] stockade_launch::Error),
    #[error("{}", explain(.0))]
    Store(#[from] stockade_store::Error),
    #[error(transparent)]
    Http(#[from] stockade_http::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Handshake(#[from] HandshakeError),
}

/// Why an addon did not say what it offers. Text from the addon is masked and safe to print.
#[derive(Debug, thiserror::Error)]
pub enum HandshakeError {
    /// A request did not get through to a remote addon. `code` is one of Stockade's own.
    #[error("{message}")]
    Unreachable { code: i32, message: String },
    #[error("`{method}` failed: {error}")]
    Refused { method: String, error: String },
    #[error("`initialize` failed: its answer is not MCP")]
    NotMcp,
    #[error("its answer to `{0}/list` is not a list of {0}")]
    NotAList(&'static str),
    #[error("it lists more than the limit of {MAX_TOOLS} {0}")]
    ListTooLong(&'static str),
    #[error("it did not answer `{0}/list` in time")]
    Unanswered(&'static str),
    #[error("it exits when it is asked for `{0}/list`")]
    Fatal(&'static str),
}
