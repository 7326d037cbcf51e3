use std::io;

use jiff::Timestamp;
use stockade_diagnostics::Hint;
use stockade_document::Problem;
use stockade_policy::refusal::Refusal;
use stockade_types::Sha256Hash;

/// Each `what` names a file, as in "the index of `acme`".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not download {what}")]
    Download { what: String, source: stockade_http::Error },
    #[error("{what} was signed by `{signer}`, which the identity pattern does not match")]
    WrongSigner { what: String, signer: String },
    #[error("{what} was signed through the issuer `{found}`, not `{expected}`")]
    WrongIssuer { what: String, found: String, expected: String },
    #[error("{what} was not signed with the marketplace's key")]
    WrongKey { what: String },
    #[error("the signature of {what} was made for another file")]
    OtherFile { what: String },
    #[error("the signature of {what} does not hold: {why}")]
    BadBundle { what: String, why: String },
    #[error("{what} hashes to {found}, and the index says {listed}")]
    WrongHash { what: String, found: Sha256Hash, listed: Sha256Hash },
    #[error("{}", problem.in_file(what))]
    Malformed { what: String, problem: Box<Problem> },
    #[error("the index of `{name}` is from {served}, and one from {seen} has been seen")]
    OlderIndex { name: String, served: Timestamp, seen: Timestamp },
    #[error("could not run `{program}`")]
    NoTool { program: String, source: io::Error },
    #[error("`{0}` failed")]
    ToolFailed(String),
    #[error(transparent)]
    Invalid(#[from] Problem),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Launch(#[from] stockade_launch::Error),
    #[error(transparent)]
    Store(#[from] stockade_store::Error),
}

impl Error {
    pub(crate) fn new(message: impl Into<String>, hint: impl Into<String>) -> Self {
        Problem::new(message).with_hint(hint).into()
    }

    pub(crate) fn malformed(what: &str) -> impl FnOnce(Problem) -> Self {
        move |problem| Self::Malformed { what: what.to_owned(), problem: problem.into() }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        use stockade_http::Error::TooLarge;
        let hint = match self {
            Self::WrongSigner { .. } | Self::WrongIssuer { .. } | Self::WrongKey { .. } => {
                "nothing was changed; check with its maintainers who signs it"
            }
            Self::Download { source: TooLarge(_), .. } | Self::Malformed { .. } => {
                "nothing was changed; check the address, or tell its maintainers"
            }
            Self::Download { .. } => {
                "nothing was changed; check the address and the network, and try again"
            }
            Self::OtherFile { .. } | Self::BadBundle { .. } | Self::WrongHash { .. } => {
                "nothing was changed; if it is not in the middle of a release, tell its maintainers"
            }
            Self::OlderIndex { .. } => {
                "an old index could hide a yank; try again later, or tell its maintainers"
            }
            Self::NoTool { .. } => "install it, and put it on PATH",
            Self::ToolFailed(_) => return None,
            Self::Invalid(problem) => return problem.hint(),
            Self::Refused(refusal) => return refusal.hint(),
            Self::Launch(error) => return error.hint(),
            Self::Store(error) => return error.hint(),
        };
        Some(hint.to_owned())
    }
}
