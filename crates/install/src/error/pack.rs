use std::path::PathBuf;

use stockade_diagnostics::Hint;
use stockade_types::PackName;

/// Why a pack could not be requested, built or published.
#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error("a pack registry's address must be https://, or on loopback")]
    InsecureRegistry,
    #[error("a pack of skills needs a version")]
    NoVersion,
    #[error("`{}` has no file to pack", .0.display())]
    NoFiles(PathBuf),
    #[error("{name}@{version} is already published, with other content")]
    AlreadyPublished { name: PackName, version: String },
}

impl Hint for PackError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::InsecureRegistry => "check --registry and CTXPKG_REGISTRY",
            Self::NoVersion => "add --version 1.0.0",
            Self::NoFiles(_) => "check the path",
            Self::AlreadyPublished { .. } => "raise the version",
        };
        Some(hint.to_owned())
    }
}
