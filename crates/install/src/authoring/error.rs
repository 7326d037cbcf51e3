use std::io;
use std::path::PathBuf;

use stockade_diagnostics::Hint;
use stockade_types::OracleName;

/// Why a project could not be created or built, or a marketplace's release could not be made.
#[derive(Debug, thiserror::Error)]
pub enum AuthoringError {
    #[error("could not run `{program}`")]
    NoTool { program: String, source: io::Error },
    #[error("`{0}` failed")]
    ToolFailed(String),
    #[error("`{}` exists already, and is not empty", .0.display())]
    FolderNotEmpty(PathBuf),
    #[error("marketplace.toml yanks `{0}`, which was never released")]
    UnknownYank(String),
    #[error("no oracle has the name and version in the tag `{0}`")]
    UnknownTag(String),
    #[error("`{name}` {version} has been released with another manifest")]
    ManifestChanged { name: OracleName, version: String },
    #[error("`{name}` fails its review: {finding}")]
    ReviewFailed { name: OracleName, folder: PathBuf, finding: String },
    #[error("`{name}` fails its test: {failure}")]
    TestFailed { name: OracleName, folder: PathBuf, failure: String },
}

impl Hint for AuthoringError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoTool { .. } => "install it, and put it on PATH",
            Self::ToolFailed(_) => return None,
            Self::FolderNotEmpty(_) => "choose another name",
            Self::UnknownYank(_) => "write it as NAME@X.Y.Z",
            Self::UnknownTag(_) => "set `version` in its plugin.toml first",
            Self::ManifestChanged { .. } => "raise its `version`",
            Self::ReviewFailed { folder, .. } => {
                &format!("run `stockade oracle review {}`", folder.display())
            }
            Self::TestFailed { folder, .. } => {
                &format!("run `stockade oracle test {}`", folder.display())
            }
        };
        Some(hint.to_owned())
    }
}
