//! How a run of an oracle ended.

use std::fmt;
use std::time::Duration;

use stockade_sandbox::Exit;

/// Why an oracle gave no answer. Only the audit log and the file's owner may learn this, and never
/// the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum NoAnswer {
    #[error("it ended with exit status {0}")]
    ExitCode(i32),
    #[error("it was ended by signal {0}")]
    Signal(i32),
    #[error("it ran out of time")]
    Timeout,
    #[error("it wrote something other than 1 or 0")]
    InvalidOutput,
    #[error("it wrote more than 1 or 0")]
    OutputTooLong,
}

impl NoAnswer {
    pub fn label(self) -> &'static str {
        match self {
            Self::ExitCode(_) => "exit_code",
            Self::Signal(_) => "signal",
            Self::Timeout => "timeout",
            Self::InvalidOutput => "invalid_output",
            Self::OutputTooLong => "output_too_long",
        }
    }
}

pub struct OracleOutcome {
    pub answer: Result<bool, NoAnswer>,
    /// The oracle's text for the approver, which must be escaped before it is shown.
    pub detail: String,
    pub stderr_bytes: u64,
    pub took: Duration,
}

/// Leaves out the detail, in which an oracle could repeat a typed value or quote the file.
impl fmt::Debug for OracleOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OracleOutcome")
            .field("answer", &self.answer)
            .field("stderr_bytes", &self.stderr_bytes)
            .field("took", &self.took)
            .finish_non_exhaustive()
    }
}

/// Reads an oracle's answer from how it ended. `exit` is `None` if the oracle ran out of time.
pub(super) fn answer_from(exit: Option<Exit>, stdout: &[u8]) -> Result<bool, NoAnswer> {
    match exit {
        None => return Err(NoAnswer::Timeout),
        Some(Exit::Signal(signal)) => return Err(NoAnswer::Signal(signal)),
        Some(Exit::Code(0)) => {}
        Some(Exit::Code(code)) => return Err(NoAnswer::ExitCode(code)),
    }
    match stdout {
        b"1" | b"1\n" => Ok(true),
        b"0" | b"0\n" => Ok(false),
        [] | [_] | [_, _] => Err(NoAnswer::InvalidOutput),
        _ => Err(NoAnswer::OutputTooLong),
    }
}
