//! Installs npm and PyPI packages with the user's own package manager, inside the sandbox.

mod job;
mod npm;
mod python;
mod request;
mod settings;

use std::path::Path;

use stockade_policy::rules::PackageManagerPermit;
use stockade_store::file;
use stockade_types::package::{Ecosystem, Package};

pub(crate) use self::python::PythonEnvironment;
pub(crate) use self::request::{InstalledPackage, PackageRequest};
use crate::error::LockfileError;
use crate::{Context, Error};

/// Installs a package and its dependencies in `folder`.
pub(crate) fn install(
    context: Context<'_>,
    request: &PackageRequest<'_>,
    folder: &Path,
) -> Result<InstalledPackage, Error> {
    file::create_private_dir(folder)?;
    let installed = match request.package.ecosystem {
        Ecosystem::Npm => npm::install(context, request, folder)?,
        Ecosystem::Pypi => python::install(context, request, folder)?,
    };
    // An addon can always read its command, so a package must not point the command at another
    // file. A virtual environment's Python is the exception: that is a link to the system's Python.
    let is_python = installed.interpreter.is_none() && installed.command.ends_with("bin/python");
    if !is_python && !file::resolve(&installed.command).starts_with(folder) {
        return Err(request.no_lockfile(LockfileError::CommandLeadsOut));
    }
    Ok(installed)
}

/// Creates a Python environment in `folder`, for code that is not a package itself.
pub(crate) fn python_environment(
    context: Context<'_>,
    permit: &PackageManagerPermit,
    requirements: &[String],
    folder: &Path,
) -> Result<PythonEnvironment, Error> {
    file::create_private_dir(folder)?;
    // Errors name the request's package, so the addon's name stands in for a package's name.
    let package = Package::parse(Ecosystem::Pypi, permit.addon())?;
    python::create_environment(
        context,
        &PackageRequest::new(permit, &package),
        requirements,
        folder,
    )
}

/// Asks the package's registry for the newest version, through the user's package manager.
pub(crate) fn newest_version(
    context: Context<'_>,
    permit: &PackageManagerPermit,
    package: &Package,
) -> Result<String, Error> {
    let package = package.at(None);
    let request = PackageRequest::new(permit, &package);
    let scratch = context.user.scratch()?;
    let version = match package.ecosystem {
        Ecosystem::Npm => npm::newest_version(context, &request, scratch.path())?,
        Ecosystem::Pypi => python::newest_version(context, &request, scratch.path())?,
    };
    version
        .ok_or_else(|| Error::NoVersion { name: package.to_string(), wanted: "latest".to_owned() })
}
