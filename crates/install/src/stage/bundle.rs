//! Installs an MCPB bundle in an install's folder.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use stockade_document::Document;
use stockade_launch::{UserContext, program};
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_policy::server::ServerEntry;
use stockade_store::{Error as StoreError, file};
use stockade_types::template;

use super::InstallPlan;
use crate::error::LockfileError;
use crate::forms::bundle::FOLDER_PLACEHOLDER;
use crate::forms::json::{elements, text};
use crate::paths::to_stored;
use crate::{Context, Error, FormError, ResolvedPackage, packages};

/// Unpacks the plan's bundle in `folder`, and points `server` at the unpacked files. Returns the
/// Python packages that were installed for the bundle.
pub(super) fn install_bundle(
    context: Context<'_>,
    plan: &InstallPlan,
    folder: &Path,
    server: &mut ServerEntry,
) -> Result<Vec<ResolvedPackage>, Error> {
    let (Some(bundle), Some(command)) = (&plan.bundle, server.transport.command_mut()) else {
        return Ok(Vec::new());
    };
    let root = folder.join("bundle");
    context.progress.step("Unpacking the bundle");
    bundle.unpack(context, &root)?;
    let stored_root = to_stored(&root)?;

    let mut resolved = Vec::new();
    if bundle.needs_python_packages() {
        let permit = plan.permit_package_manager(context.rules)?;
        let requirements = python_requirements(&root)?;
        let environment = packages::python_environment(
            context,
            &permit,
            &requirements,
            None,
            &folder.join("package"),
        )?;
        command.program = to_stored(&environment.python)?;
        let search_path = format!("{stored_root}:{stored_root}/src");
        command.env.entry("PYTHONPATH".to_owned()).or_insert(search_path);
        resolved = environment.resolved;
    } else {
        command.program = to_stored(&locate_program(context.user, &command.program, &root)?)?;
    }

    let placeholder = template::literal(FOLDER_PLACEHOLDER);
    for text in command.args.iter_mut().chain(command.env.values_mut()) {
        *text = text.replace(&placeholder, &stored_root);
    }
    command.cwd = Some(stored_root);
    Ok(resolved)
}

/// Finds the program in the unpacked bundle at `root`, or on the user's PATH.
fn locate_program(user: &UserContext, program: &str, root: &Path) -> Result<PathBuf, Error> {
    if let Some(relative) = program.strip_prefix(FOLDER_PLACEHOLDER) {
        return Ok(make_executable(root, relative)?);
    }
    if program == "python"
        && let Ok(python3) = program::on_path(user, "python3")
    {
        return Ok(python3);
    }
    Ok(program::on_path(user, program)?)
}

/// Makes a file of the bundle executable, since many ZIP files record no modes. Returns its path.
fn make_executable(root: &Path, relative: &str) -> Result<PathBuf, FormError> {
    let not_in_bundle = || FormError::CommandNotInBundle(relative.to_owned());
    let path = file::resolve(&root.join(relative.trim_start_matches('/')));
    if !path.starts_with(root) {
        return Err(not_in_bundle());
    }
    fs::set_permissions(&path, Permissions::from_mode(0o700)).map_err(|_| not_in_bundle())?;
    Ok(path)
}

/// Reads the dependencies in the bundle's `pyproject.toml`.
fn python_requirements(root: &Path) -> Result<Vec<String>, Error> {
    let path = root.join("pyproject.toml");
    let bytes = file::read(&path, MAX_MANIFEST_BYTES)?;
    let project = Document::toml(&bytes).map_err(StoreError::invalid(&path))?.value("project");
    let requirements: Vec<_> = elements(&project["dependencies"]).iter().map(text).collect();
    if let Some(refused) = requirements.iter().find(|text| !names_index_package(text)) {
        let reason = LockfileError::NotInIndex;
        return Err(Error::NoLockfile { package: refused.clone(), reason });
    }
    Ok(requirements)
}

/// Whether a requirement is free of addresses, paths and options. Only a package from an index has
/// hashes for the lockfile.
fn names_index_package(requirement: &str) -> bool {
    requirement.starts_with(|c: char| c.is_ascii_alphanumeric())
        && !requirement.contains(['@', '/', '\\', '\n', '\r'])
        && !requirement.contains(" --")
}
