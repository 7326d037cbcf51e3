//! Why a state file or a stored secret could not be read or written.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use stockade_diagnostics::Hint;
use stockade_document::Problem;
use stockade_types::AddonName;

use crate::holder::Holder;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not {action} `{}`", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{}", problem.in_file(path.display()))]
    Invalid { path: PathBuf, problem: Box<Problem> },
    #[error("`{}` is locked by {holder}", path.display())]
    Locked { path: PathBuf, holder: Holder },
    #[error("no secret named `{0}` is stored")]
    NoSecret(String),
    #[error("could not use the secret `{name}`")]
    Keyring { name: String, source: KeyringError },
    #[error("could not use the keyring for the login of {addon}")]
    LoginInKeyring { addon: AddonName, source: KeyringError },
}

#[derive(Debug, thiserror::Error)]
pub enum KeyringError {
    #[error("no keyring is running")]
    Absent,
    #[error("the keyring no longer has it")]
    Gone,
    #[error("the keyring refused: {0}")]
    Refused(String),
}

impl Error {
    /// Makes the argument of `map_err` for an I/O error. `action` is a verb, such as "read".
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    /// Makes the argument of `map_err` for a mistake in a file's content.
    pub fn invalid(path: &Path) -> impl FnOnce(Problem) -> Self {
        move |problem| Self::Invalid { path: path.to_owned(), problem: Box::new(problem) }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Invalid { problem, .. } => problem.hint.as_deref().unwrap_or("correct the file"),
            Self::Locked { holder, .. } => return Some(holder.remedy()),
            Self::NoSecret(name) => return Some(format!("run `stockade secret set {name}`")),
            Self::Keyring { name, .. } => {
                return Some(format!(
                    "unlock the keyring, or keep it in a private file: `stockade secret set {name} --file`"
                ));
            }
            Self::LoginInKeyring { addon, .. } => {
                return Some(format!(
                    "unlock the keyring, or keep the login in a private file: `stockade addon login {addon} --file`"
                ));
            }
            Self::Io { source, .. } => match source.kind() {
                ErrorKind::NotFound => "check the path",
                ErrorKind::PermissionDenied => "check its owner and mode, and its folder's",
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "free some disk space",
                _ => return None,
            },
        };
        Some(hint.to_owned())
    }
}
