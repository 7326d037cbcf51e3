//! The console's errors. Of these, an agent is told only the code in [`Error::Refused`].

use std::io;
use std::path::PathBuf;

use stockade_diagnostics::Hint;

use crate::code::Code;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {}", .0.label(), .0)]
    Refused(Code),
    #[error("no console answers at `{}`", path.display())]
    NoConsole { path: PathBuf, source: io::Error },
    #[error("could not listen at `{}`", path.display())]
    Listen { path: PathBuf, source: io::Error },
    #[error("a console is already listening at `{}`", .0.display())]
    AlreadyRunning(PathBuf),
    #[error("the connection failed")]
    Connection(#[from] io::Error),
    #[error("this account has no key to approve with")]
    NotEnrolled,
    #[error("the passphrase is wrong, or the key's file was altered")]
    WrongPassphrase,
    #[error("the other end is not the console that this key was enrolled with")]
    WrongConsole,
    #[error("that is not an enrolment for this console")]
    WrongEnrolment,
    /// The console's own error, as an approver is told it.
    #[error("the console refused: {0}")]
    Rejected(String),
    #[error("the key is not enrolled, or the request was altered or replayed")]
    Unauthenticated,
    #[error("the plan has expired, or has been decided")]
    NotPending,
    #[error("the decision was made for another plan, file or oracle")]
    OtherTerms,
    #[error("the sealed values cannot be opened")]
    BrokenSeal,
    #[error("the system gave no random bytes: {0}")]
    Random(getrandom::Error),
    #[error(transparent)]
    Store(#[from] stockade_store::Error),
    #[error(transparent)]
    Launch(#[from] stockade_launch::Error),
}

impl From<Code> for Error {
    fn from(code: Code) -> Self {
        Self::Refused(code)
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Refused(Code::UnknownSource) => "`stockade call locked_sources` lists them",
            Self::Refused(Code::NotInstalled) => "`stockade call locked_oracles` lists them",
            Self::Refused(Code::LiteralInput | Code::UnboundInput) => {
                "write --input ORACLE.INPUT='${name}', with the quotes"
            }
            Self::NoConsole { .. } => {
                "start `stockade console`, or set `console.socket` to where it listens"
            }
            Self::Listen { .. } => "set `console.socket` to a path that this account can create",
            Self::AlreadyRunning(_) => "use that one, or stop it",
            Self::NotEnrolled => "run `stockade console enroll`",
            Self::WrongConsole => "check `console.socket`; if the console is new, enroll again",
            Self::WrongEnrolment => "copy the whole line that `stockade console enroll` printed",
            Self::Store(error) => return error.hint(),
            Self::Launch(error) => return error.hint(),
            _ => return None,
        };
        Some(hint.to_owned())
    }
}
