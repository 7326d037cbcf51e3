//! Installs an MCPB bundle in an install's folder.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use stockade_launch::runtimes::Runtime;
use stockade_launch::{UserContext, program};
use stockade_manifest::runner::{PackageOptions, program_name};
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::template;

use super::{InstallPlan, uv_bundle};
use crate::forms::bundle::{Bundle, FOLDER_PLACEHOLDER};
use crate::locked_code::{BUNDLE_FOLDER, digest_of_files};
use crate::lockfile::hash_files;
use crate::packages::PythonEnvironment;
use crate::packages::interpreters::{fitting_node, fitting_python, version_fits};
use crate::paths::to_stored;
use crate::{Context, Error, FormError, LockMismatch};

/// Unpacks the plan's bundle in `folder`, and points `server` at the unpacked files. Returns the
/// Python environment that was made for the bundle.
pub(super) fn install_bundle(
    context: Context<'_>,
    plan: &InstallPlan,
    folder: &Path,
    server: &mut ServerEntry,
) -> Result<Option<PythonEnvironment>, Error> {
    let (Some(bundle), Some(command)) = (&plan.bundle, server.transport.command_mut()) else {
        return Ok(None);
    };
    let root = folder.join(BUNDLE_FOLDER);
    context.progress.step("Unpacking the bundle");
    bundle.unpack(context, &root)?;
    check_locked(plan, &root)?;
    let stored_root = to_stored(&root)?;

    let placeholder = template::literal(FOLDER_PLACEHOLDER);
    for text in command.args.iter_mut().chain(command.env.values_mut()) {
        *text = text.replace(&placeholder, &stored_root);
    }
    if bundle.needs_python_packages() {
        return uv_bundle::install(context, plan, bundle, &root, command).map(Some);
    }

    let options = &plan.additions.package;
    let program = match command.program.strip_prefix(FOLDER_PLACEHOLDER) {
        Some(relative) => {
            let script = make_executable(&root, relative)?;
            let interpreter = match script.extension().and_then(|extension| extension.to_str()) {
                Some("js" | "mjs" | "cjs") => {
                    fitting_runtime(context.user, bundle, options, "node")?
                }
                Some("py") => fitting_runtime(context.user, bundle, options, "python")?,
                _ => None,
            };
            server.interpreter = interpreter.as_deref().map(to_stored).transpose()?;
            script
        }
        None => match fitting_runtime(context.user, bundle, options, &command.program)? {
            Some(runtime) => runtime,
            None => on_path(context.user, &command.program)?,
        },
    };
    command.program = to_stored(&program)?;
    command.cwd = Some(stored_root);
    Ok(None)
}

/// This comes before anything is installed for the bundle, which might run a build.
fn check_locked(plan: &InstallPlan, root: &Path) -> Result<(), Error> {
    let Some(lock) = &plan.lock else { return Ok(()) };
    let name = "the bundle".to_owned();
    let Some(locked) = lock.bundle else { return Err(LockMismatch::NotLocked(name).into()) };
    let found = digest_of_files(&hash_files(root)?);
    if found != locked {
        let (locked, found) = (locked.to_string(), found.to_string());
        return Err(LockMismatch::OtherHash { name, locked, found }.into());
    }
    Ok(())
}

/// Chooses an installed Node or Python. `None` if the program is neither, or if any version will do.
fn fitting_runtime(
    user: &UserContext,
    bundle: &Bundle,
    options: &PackageOptions,
    program: &str,
) -> Result<Option<PathBuf>, Error> {
    let name = program_name(program);
    if ["node", "nodejs"].contains(&name) {
        let Some(range) = bundle.node_range().filter(|_| !options.ignore_engines) else {
            return Ok(None);
        };
        return Ok(Some(fitting_node(user, range)?.path));
    }
    if !name.starts_with("python") {
        return Ok(None);
    }
    let Some(specifier) = bundle.python_specifier(user)? else { return Ok(None) };
    // The manifest may have named one, as in `python3.12`. That is asked for its version unconfined,
    // so it has to be a Python's name on the user's PATH, and no path or other word.
    let is_usual_name = program
        .strip_prefix("python")
        .is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'));
    if is_usual_name
        && let Ok(named) = on_path(user, program)
        && Runtime::at(user, &named).is_some_and(|python| version_fits(&python.version, &specifier))
    {
        return Ok(Some(named));
    }
    Ok(Some(fitting_python(user, &specifier)?.path))
}

fn on_path(user: &UserContext, program: &str) -> Result<PathBuf, Error> {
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
