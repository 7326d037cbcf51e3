//! What decides an install besides the package's name.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Runner;

/// An install's receipt keeps these, so that an update resolves as the install did.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PackageOptions {
    /// Further requirements to install beside the package.
    pub with: Vec<String>,
    /// A Python's version, a range of versions, or its path.
    pub python: Option<String>,
    /// Whether to go on although no installed Node is one that a bundle asks for.
    pub ignore_engines: bool,
    /// The commit to install, in place of the one that a git source's branch or tag is at.
    pub commit: Option<String>,
    /// Whether the user wrote the entry, and not a repository or a manifest's author.
    pub is_users_own: bool,
    /// The runner that the install stands in for.
    pub runner: Option<Runner>,
    /// That runner's settings, each as `--NAME` or `--NAME=VALUE`, in stored form.
    pub flags: Vec<String>,
    /// The folder in which the runner would start, and whose settings it would read.
    pub folder: Option<PathBuf>,
    /// Where to look for the package manager and the interpreter, before the user's PATH.
    pub tool_folders: Vec<PathBuf>,
    /// The registry that the package came from before, if that was not the public one.
    pub private_registry: Option<String>,
}

impl PackageOptions {
    pub fn has_python_path(&self) -> bool {
        self.python.as_ref().is_some_and(|python| python.contains('/'))
    }

    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// Leaves out the flags, which may hold a login.
impl fmt::Debug for PackageOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PackageOptions")
            .field("with", &self.with)
            .field("python", &self.python)
            .field("runner", &self.runner)
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}
