//! How a run of an oracle ended.

use std::fmt;
use std::time::Duration;

use rustix::process::Signal;
use stockade_sandbox::{Exit, OracleEnd};

use super::origin::Origin;

/// The exit status with which the SDK declines to answer.
const DECLINED_STATUS: i32 = 1;

/// Why an oracle gave no answer. Only the audit log and the file's owner may learn this, and never
/// the agent.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NoAnswer {
    /// A bundled oracle's own reason, which is fixed text with nothing of the file.
    #[error("{0}")]
    Declined(String),
    #[error("it ended with exit status {0}")]
    ExitCode(i32),
    #[error("it needed more memory than its limit")]
    OutOfMemory,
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
    pub fn label(&self) -> &'static str {
        match self {
            Self::Declined(_) | Self::ExitCode(_) => "exit_code",
            Self::OutOfMemory | Self::Signal(_) => "signal",
            Self::Timeout => "timeout",
            Self::InvalidOutput => "invalid_output",
            Self::OutputTooLong => "output_too_long",
        }
    }

    pub fn exit_code(&self) -> Option<i32> {
        match self {
            Self::Declined(_) => Some(DECLINED_STATUS),
            Self::ExitCode(code) => Some(*code),
            _ => None,
        }
    }

    pub fn signal(&self) -> Option<i32> {
        match self {
            Self::OutOfMemory => Some(Signal::ABORT.as_raw()),
            Self::Signal(signal) => Some(*signal),
            _ => None,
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

impl OracleOutcome {
    /// The answer, without the reason for none.
    pub fn bit(&self) -> Option<bool> {
        self.answer.as_ref().ok().copied()
    }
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

/// Reads an oracle's answer from how it ended.
pub(super) fn answer_from(end: &OracleEnd, origin: &Origin) -> Result<bool, NoAnswer> {
    // Any other oracle could write the file's content there.
    let said = if origin.is_official() { String::from_utf8_lossy(&end.stderr) } else { "".into() };
    match end.exit {
        None => return Err(NoAnswer::Timeout),
        // This is how Rust's runtime reports a failed allocation before it aborts.
        Some(Exit::Signal(_)) if said.starts_with("memory allocation of") => {
            return Err(NoAnswer::OutOfMemory);
        }
        Some(Exit::Signal(signal)) => return Err(NoAnswer::Signal(signal)),
        Some(Exit::Code(0)) => {}
        Some(Exit::Code(DECLINED_STATUS)) if !said.is_empty() => {
            return Err(NoAnswer::Declined(said.into_owned()));
        }
        Some(Exit::Code(code)) => return Err(NoAnswer::ExitCode(code)),
    }
    match &end.stdout[..] {
        b"1" | b"1\n" => Ok(true),
        b"0" | b"0\n" => Ok(false),
        [] | [_] | [_, _] => Err(NoAnswer::InvalidOutput),
        _ => Err(NoAnswer::OutputTooLong),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bundled_oracles_standard_error_is_a_reason() {
        let end = OracleEnd {
            exit: Some(Exit::Code(1)),
            stdout: Vec::new(),
            stderr: b"why".to_vec(),
            stderr_bytes: 3,
            detail: Vec::new(),
        };
        assert_eq!(answer_from(&end, &Origin::Bundled), Err(NoAnswer::Declined("why".into())));
        assert_eq!(answer_from(&end, &Origin::Folder), Err(NoAnswer::ExitCode(1)));
    }
}
