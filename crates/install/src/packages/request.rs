//! What an ecosystem's installer is given, and what it returns.

use std::io::Read;
use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, program};
use stockade_policy::rules::PackageManagerPermit;
use stockade_store::file;
use stockade_types::package::Package;

use crate::error::LockfileError;
use crate::{Error, ResolvedPackage};

const SCRIPT_HEADER_BYTES: u64 = 4096;

pub(crate) struct PackageRequest<'a> {
    pub(crate) permit: &'a PackageManagerPermit,
    pub(crate) package: &'a Package,
    /// The names that the command may have, best first.
    pub(crate) bins: &'a [String],
    /// The Python version that was asked for.
    pub(crate) python: Option<&'a str>,
}

pub(crate) struct InstalledPackage {
    pub(crate) version: String,
    pub(crate) command: PathBuf,
    /// The program that runs the command, if the command is a script.
    pub(crate) interpreter: Option<PathBuf>,
    /// The package itself and all its dependencies.
    pub(crate) resolved: Vec<ResolvedPackage>,
}

/// A command that a package provides.
pub(super) struct Bin {
    pub(super) name: String,
    pub(super) path: PathBuf,
}

impl<'a> PackageRequest<'a> {
    /// Requests the package's default command, with the default Python.
    pub(super) fn new(permit: &'a PackageManagerPermit, package: &'a Package) -> Self {
        Self { permit, package, bins: &[], python: None }
    }

    /// Finds a program that the install needs on the user's PATH.
    pub(super) fn find_tool(
        &self,
        user: &UserContext,
        tool: &'static str,
    ) -> Result<PathBuf, Error> {
        program::on_path(user, tool).map_err(|error| match error {
            stockade_launch::Error::NotFound(_) => {
                Error::MissingTool { tool, package: self.package.to_string() }
            }
            other => other.into(),
        })
    }

    /// Chooses the requested command. If no command was requested, chooses the package's only
    /// command, or else the command that is named like the package.
    pub(super) fn choose_bin<'b>(&self, available: &'b [Bin]) -> Result<&'b Path, Error> {
        let named = |name: &str| available.iter().find(|bin| bin.name == name);
        let chosen = if !self.bins.is_empty() {
            self.bins.iter().find_map(|name| named(name))
        } else if available.iter().all(|bin| bin.path == available[0].path) {
            available.first()
        } else {
            named(self.package.base_name())
        };
        match chosen {
            Some(bin) => Ok(&bin.path),
            None => Err(Error::NoCommand {
                package: self.package.to_string(),
                wanted: self.bins.first().cloned(),
                available: available.iter().map(|bin| bin.name.clone()).collect(),
            }),
        }
    }

    pub(super) fn no_lockfile(&self, reason: LockfileError) -> Error {
        Error::NoLockfile { package: self.package.to_string(), reason }
    }
}

/// Reads the start of a command's file, where a script names its interpreter.
pub(super) fn script_header(command: &Path) -> String {
    let mut header = Vec::new();
    if let Ok(file) = file::open_regular(command) {
        // A command that cannot be read fails with a better error when it is started.
        let _ = file.take(SCRIPT_HEADER_BYTES).read_to_end(&mut header);
    }
    String::from_utf8_lossy(&header).into_owned()
}
