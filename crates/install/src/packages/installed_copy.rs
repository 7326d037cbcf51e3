//! Finds the copy of a package that a runner would run without asking a registry.
//!
//! A runner's cache is no such copy: with a name alone, both npx and uvx look for a newer release.

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_manifest::runner::Invocation;
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::package::{Ecosystem, Package};

use super::{RunnerContext, npm, python};
use crate::{Error, PackageError};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InstalledCopy {
    /// A command on this machine, with the folder that holds its code and its dependencies.
    Program { command: PathBuf, code: PathBuf },
    /// One release from a registry, which can be installed again.
    Release(Package),
}

/// `entry` gives the runner's variables, and the invocation's options give its folder.
pub fn installed_copy(
    user: &UserContext,
    invocation: &Invocation,
    entry: Option<&ServerEntry>,
) -> Result<Option<InstalledCopy>, Error> {
    let runner = RunnerContext::new(user, &invocation.options, entry);
    let copy = match invocation.runner.ecosystem() {
        Ecosystem::Npm => npm::local_copy::find(&runner, invocation)?
            .map(|command| InstalledCopy::Program { code: code_of(user, &command), command }),
        Ecosystem::Pypi => python::installed_tool::find(&runner, invocation)?,
    };
    if copy.is_none() && invocation.never_downloads {
        return Err(PackageError::NoInstalledCopy.into());
    }
    Ok(copy)
}

/// A package finds its dependencies anywhere in the outermost `node_modules`. Outside any, the
/// command is a project's own, or else one file.
fn code_of(user: &UserContext, command: &Path) -> PathBuf {
    let real = file::resolve(command);
    let modules = real.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let project = || real.ancestors().find(|folder| folder.join("package.json").is_file());
    // An addon can always read its code, so home and the folders above it never count.
    modules
        .or_else(project)
        .filter(|folder| !user.home.starts_with(folder))
        .unwrap_or(&real)
        .to_owned()
}
