use stockade_diagnostics::Hint;

/// Why an install would not be the one that a team's lock describes.
#[derive(Debug, thiserror::Error)]
pub enum LockMismatch {
    #[error("the hash of {name} differs: the lock has {locked}, and its source gives {found}")]
    OtherHash { name: String, locked: String, found: String },
    #[error(
        "the hash of {name} differs: the lock has {locked}, and the wheel for here has {found}"
    )]
    OtherWheel { name: String, locked: String, found: String, python: String },
    #[error("the lock has {name} {locked}, and the install needs {found}")]
    OtherVersion { name: String, locked: String, found: String },
    #[error("the lock has {locked} where {dependant} asks for {wanted}")]
    NotAskedFor { locked: String, dependant: String, wanted: String },
    #[error("the install needs {0}, which is not in the lock")]
    NotLocked(String),
    #[error("the lock has {0}, which nothing in the install asks for")]
    NotNeeded(String),
    #[error("npm left out {0}, which is in the lock and is for this platform")]
    LeftOut(String),
}

impl Hint for LockMismatch {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::OtherHash { .. } => {
                "either the lock or the download was changed. See the lock's history, and whether \
                 you use the same registry as its author"
            }
            Self::OtherWheel { python, .. } => &format!(
                "if the lock was made on another platform or Python, install uv and Python \
                 {python}. Otherwise the lock or the download was changed: see the lock's history"
            ),
            Self::OtherVersion { .. } | Self::NotAskedFor { .. } | Self::NotNeeded(_) => {
                "the lock may have been edited or badly merged. Restore it, or have its author \
                 export the addon again"
            }
            Self::NotLocked(_) => {
                "restore the lock if it was edited. If it was made on another platform or Python, \
                 add the addon here with `stockade addon add`, and export it again"
            }
            Self::LeftOut(_) => "its download failed, or did not have its hash. Try again",
        };
        Some(hint.to_owned())
    }
}
