//! What an ecosystem's installer is given, and what it returns.

use std::io::Read;
use std::path::{Path, PathBuf};

use stockade_launch::program;
use stockade_manifest::runner::PackageOptions;
use stockade_policy::rules::PackageManagerPermit;
use stockade_store::file;
use stockade_types::PackageSpec;

use super::RunnerContext;
use crate::error::LockfileError;
use crate::locked_code::PythonCode;
use crate::{Error, LockedCode, Resolution, ResolvedPackage};

const SCRIPT_HEADER_BYTES: u64 = 4096;

#[derive(Clone, Copy)]
pub(crate) struct PackageRequest<'a> {
    pub(crate) permit: &'a PackageManagerPermit,
    pub(crate) spec: &'a PackageSpec,
    /// The names that the command may have, best first.
    pub(crate) bins: &'a [String],
    pub(crate) options: &'a PackageOptions,
    pub(crate) runner: &'a RunnerContext,
    /// What a team's lock says that the install has to be.
    pub(crate) lock: Option<&'a LockedCode>,
}

pub(crate) struct InstalledPackage {
    /// The package's own version, or else the start of its commit.
    pub(crate) version: String,
    pub(crate) command: PathBuf,
    /// The program that runs the command, if the command is a script.
    pub(crate) interpreter: Option<PathBuf>,
    /// The package itself and all its dependencies.
    pub(crate) resolved: Vec<ResolvedPackage>,
    pub(crate) resolution: Resolution,
    pub(crate) for_team: PythonCode,
}

/// A command that a package provides.
#[derive(PartialEq, Eq)]
pub(super) struct Bin {
    pub(super) name: String,
    pub(super) path: PathBuf,
}

impl PackageRequest<'_> {
    /// Finds a program that the install needs on the user's PATH.
    pub(super) fn find_tool(&self, tool: &'static str) -> Result<PathBuf, Error> {
        program::on_path(&self.runner.user, tool).map_err(|error| match error {
            stockade_launch::Error::NotFound(_) => {
                Error::MissingTool { tool, package: self.spec.to_string() }
            }
            other => other.into(),
        })
    }

    /// Chooses the requested command. If no command was requested, chooses the package's only
    /// command, or else the command that is named `usual_name`.
    ///
    /// As with a runner, a command that is asked for may be among `others`, which are those of the
    /// rest of the install.
    pub(super) fn choose_bin<'b>(
        &self,
        usual_name: &str,
        own: &'b [Bin],
        others: &'b [Bin],
    ) -> Result<&'b Bin, Error> {
        let named = |bins: &'b [Bin], name: &str| bins.iter().find(|bin| bin.name == name);
        let requested = |bins: &'b [Bin]| self.bins.iter().find_map(|name| named(bins, name));
        let chosen = if !self.bins.is_empty() {
            requested(own).or_else(|| requested(others))
        } else if own.iter().all(|bin| bin.path == own[0].path) {
            own.first()
        } else {
            named(own, usual_name)
        };
        chosen.ok_or_else(|| Error::NoCommand {
            package: self.spec.to_string(),
            wanted: self.bins.first().cloned(),
            available: own.iter().map(|bin| bin.name.clone()).collect(),
        })
    }

    pub(super) fn no_lockfile(&self, reason: LockfileError) -> Error {
        Error::NoLockfile { package: self.spec.to_string(), reason }
    }
}

/// Reads the start of a command's file, where a script names its interpreter.
pub(crate) fn script_header(command: &Path) -> String {
    let mut header = Vec::new();
    if let Ok(file) = file::open_regular(command) {
        // A command that cannot be read fails with a better error when it is started.
        let _ = file.take(SCRIPT_HEADER_BYTES).read_to_end(&mut header);
    }
    String::from_utf8_lossy(&header).into_owned()
}
