//! Why a state file or a stored secret could not be read or written.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use stockade_diagnostics::Hint;
use stockade_document::Problem;
use stockade_types::AddonName;

use crate::holder::Holder;
use crate::passing::{is_passing, note_failed_read, take_failed_read};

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
    #[error("could not move a secret from the backups of clients' files to the keyring")]
    BackupInKeyring(#[source] KeyringError),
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
        move |source| {
            if matches!(action, "read" | "list") {
                note_failed_read(path, &source);
            }
            Self::Io { action, path: path.to_owned(), source }
        }
    }

    /// Makes the argument of `map_err` for a mistake in a file's content.
    pub fn invalid(path: &Path) -> impl FnOnce(Problem) -> Self {
        move |problem| Self::Invalid { path: path.to_owned(), problem: Box::new(problem) }
    }
}

/// Runs `work`, and fails if it could not read some file or folder for a passing reason. Much code
/// takes what it cannot read for absent, and no result that rests on that may be kept.
pub fn unless_a_read_fails<T>(work: impl FnOnce() -> T) -> Result<T, Error> {
    take_failed_read();
    let result = work();
    match take_failed_read() {
        Some((path, errno)) => Err(Error::io("read", &path)(errno.into())),
        None => Ok(result),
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
            Self::BackupInKeyring(_) => {
                "unlock the keyring; the next `import` or `secret set` tries again"
            }
            Self::Io { source, .. } => match source.kind() {
                ErrorKind::NotFound => "check the path",
                ErrorKind::PermissionDenied => "check its owner and mode, and its folder's",
                ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "free some disk space",
                _ if is_passing(source) => "this may pass by itself, so try again",
                _ => return None,
            },
        };
        Some(hint.to_owned())
    }
}
