//! Installs from a Python index into a virtual environment: with uv, or else with venv and pip.

mod dist_info;
mod index;
mod pip;
mod pip_settings;
mod tools;
mod uv;
mod uv_settings;

use std::path::{Path, PathBuf};

use self::tools::{Tools, VENV, VENV_PYTHON};
use super::request::{Bin, InstalledPackage, PackageRequest, script_header};
use crate::error::LockfileError;
use crate::{Context, Error, ResolvedPackage};

pub(crate) struct PythonEnvironment {
    /// The environment's own Python.
    pub(crate) python: PathBuf,
    /// Every package that is installed in the environment.
    pub(crate) resolved: Vec<ResolvedPackage>,
}

pub(super) fn newest_version(
    context: Context<'_>,
    request: &PackageRequest<'_>,
    folder: &Path,
) -> Result<Option<String>, Error> {
    let tools = Tools::find(context.user, request)?;
    let offline = tools.offline_job(context, request, folder);
    tools.create_venv(offline)?;
    match &tools.uv {
        Some(uv) => uv::newest_version(offline, uv, &request.package.name),
        None => pip::newest_version(offline, &request.package.name),
    }
}

/// Creates a virtual environment in `folder`, and installs the requirements in it.
pub(super) fn create_environment(
    context: Context<'_>,
    request: &PackageRequest<'_>,
    requirements: &[String],
    folder: &Path,
) -> Result<PythonEnvironment, Error> {
    let tools = Tools::find(context.user, request)?;
    let offline = tools.offline_job(context, request, folder);
    tools.create_venv(offline)?;

    let requirements: Vec<_> = requirements.iter().map(String::as_str).collect();
    let resolved = if requirements.is_empty() {
        Vec::new()
    } else if let Some(uv) = &tools.uv {
        uv::install(offline, uv, &requirements)?
    } else {
        pip::install(offline, &requirements)?
    };
    Ok(PythonEnvironment { python: folder.join(VENV_PYTHON), resolved })
}

pub(super) fn install(
    context: Context<'_>,
    request: &PackageRequest<'_>,
    folder: &Path,
) -> Result<InstalledPackage, Error> {
    let package = request.package;
    let PythonEnvironment { python, resolved } =
        create_environment(context, request, &[package.requirement()], folder)?;
    let version = match resolved.iter().find(|resolved| resolved.name == package.name) {
        Some(installed) => installed.version.clone(),
        None => return Err(request.no_lockfile(LockfileError::NotInstalled)),
    };

    let mut bins = dist_info::bins_of(&folder.join(VENV), &package.name)?;
    if request.bins.iter().any(|bin| bin.starts_with("python")) {
        bins.push(Bin { name: "python".to_owned(), path: python.clone() });
        bins.push(Bin { name: "python3".to_owned(), path: python.clone() });
    }
    let command = request.choose_bin(&bins)?.to_owned();
    // A long path turns a script's `#!` line into a shell wrapper, so the entry names the
    // interpreter explicitly.
    let is_script = command != python && script_header(&command).contains(VENV_PYTHON);
    let interpreter = if is_script { Some(python) } else { None };
    Ok(InstalledPackage { version, command, interpreter, resolved })
}
