use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use stockade_policy::Hint;
use stockade_policy::document::Problem;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not {action} `{}`", path.display())]
    Io { action: &'static str, path: PathBuf, source: io::Error },
    #[error("{}", problem.in_file(path.display()))]
    Invalid { path: PathBuf, problem: Box<Problem> },
}

impl Error {
    pub fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::Io { action, path: path.to_owned(), source }
    }

    pub fn invalid(path: &Path) -> impl FnOnce(Problem) -> Self {
        move |problem| Self::Invalid { path: path.to_owned(), problem: Box::new(problem) }
    }
}

impl Hint for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Invalid { problem, .. } => problem.hint.as_deref().unwrap_or("correct the file"),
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
