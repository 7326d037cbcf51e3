//! Installs what `uv run` would for an unpacked bundle, and makes the command that takes its place.

use std::io::Read;
use std::path::{Path, PathBuf};

use stockade_manifest::runner::PackageOptions;
use stockade_manifest::transport::LocalCommand;
use stockade_store::file;
use stockade_types::package::Ecosystem;
use stockade_types::{is_word, template};

use super::InstallPlan;
use crate::forms::bundle::Bundle;
use crate::forms::bundle::uv::{Lock, Project, Settings, Target, UvRun, requirements};
use crate::forms::check_python_is_version;
use crate::packages::interpreters::{PythonRequest, fitting_python};
use crate::packages::{self, PACKAGE_FOLDER, PythonEnvironment, Wanted, script_header};
use crate::paths::to_stored;
use crate::{Context, Error, FormError, PackageError};

/// The folder, in an install's, for what installing the project as a package would have added.
const PROJECT_FOLDER: &str = "project";

/// `command` is the `uv run`, in stored form. Returns the environment that was made.
pub(super) fn install(
    context: Context<'_>,
    plan: &InstallPlan,
    bundle: &Bundle,
    root: &Path,
    command: &mut LocalCommand,
) -> Result<PythonEnvironment, Error> {
    let folder = root.parent().unwrap_or(root);
    let mut run = UvRun::read(command)?;
    // The arguments stay in stored form, and the paths are to be opened.
    let script = if let Target::Script(script) = &mut run.target { Some(script) } else { None };
    for path in run.directory.iter_mut().chain(&mut run.project).chain(script) {
        *path = template::display(path);
    }
    run.with.extend(plan.additions.package.with.iter().cloned());
    let project = Project::find(root, &run)?;

    let python = match &plan.additions.package.python {
        Some(typed) => Some(typed.clone()),
        None => python_specifier(context, bundle, &run, &project)?,
    };
    let environment = create_environment(context, plan, &run, &project, python, folder)?;

    let own_folder = folder.join(PROJECT_FOLDER);
    let mut module_folders = Vec::new();
    if let Some(name) = project.package_name() {
        let version = project.version().unwrap_or(&plan.server.version);
        write_metadata(&own_folder, &name, version)?;
        module_folders = project.module_folders();
        module_folders.push(own_folder.clone());
    }
    let mut search_path: Vec<_> = command.env.remove("PYTHONPATH").into_iter().collect();
    for folder in &module_folders {
        search_path.push(to_stored(folder)?);
    }
    if !search_path.is_empty() {
        command.env.insert("PYTHONPATH".to_owned(), search_path.join(":"));
    }
    command.cwd = Some(to_stored(&project.working_folder)?);

    command.program = to_stored(&environment.python)?;
    command.args = run.args;
    let file = match &run.target {
        Target::Python => return Ok(environment),
        Target::Script(script) => project.path_of(script)?,
        Target::Command(name) => find_command(name, &project, &environment, &own_folder)?,
    };
    if is_for_other_interpreter(&file) {
        let name = file.file_name().unwrap_or_default().display().to_string();
        return Err(FormError::NotPython(name).into());
    }
    if is_compiled(&file) {
        command.program = to_stored(&file)?;
    } else {
        command.args.insert(0, to_stored(&file)?);
    }
    Ok(environment)
}

fn create_environment(
    context: Context<'_>,
    plan: &InstallPlan,
    run: &UvRun,
    project: &Project,
    python: Option<String>,
    folder: &Path,
) -> Result<PythonEnvironment, Error> {
    let permit = plan.permit_package_manager(context.rules)?;
    let users_sources = packages::python_sources(context.user)?;
    let is_used_anyway = |index: &str| {
        Ecosystem::Pypi.is_public_registry(index) || users_sources.is_only_registry(index)
    };
    let requirements = requirements(project, run)?;
    let Settings { mut flags, mut constraints, overrides } =
        Settings::read(project, &requirements, &is_used_anyway)?;
    let lock = Lock::read(project, &requirements)?;
    constraints.extend(lock.constraints);

    let scratch = context.user.scratch()?;
    if !overrides.is_empty() {
        let path = scratch.path().join("overrides.txt");
        file::write(&path, overrides.join("\n").as_bytes())?;
        flags.push(format!("--overrides={}", to_stored(&path)?));
    }
    let own_name = project.package_name();
    // No release fits this. So a dependency that needs the project cannot bring in its namesake.
    constraints.extend(own_name.iter().map(|name| format!("{name}<0")));

    let folder_of_settings = Some(scratch.path().to_owned());
    let options =
        PackageOptions { python, flags, folder: folder_of_settings, ..PackageOptions::default() };
    let wanted = Wanted {
        requirements: &requirements,
        constraints: &constraints,
        locked: &lock.packages,
        package: None,
        team_lock: plan.lock.as_ref().map(|lock| &lock.python),
    };
    packages::python_environment(context, &permit, wanted, &options, &folder.join(PACKAGE_FOLDER))
}

/// Joins all that the bundle says about its Python's version.
fn python_specifier(
    context: Context<'_>,
    bundle: &Bundle,
    run: &UvRun,
    project: &Project,
) -> Result<Option<String>, Error> {
    let mut specifiers: Vec<_> = bundle.python_specifier(context.user)?.into_iter().collect();
    specifiers.extend(project.requires_python().map(to_specifier).transpose()?);
    if let Some(asked) = &run.python {
        specifiers.push(to_specifier(asked)?);
    } else if !project.is_script()
        && let Some(pinned) = project.pinned_python()?
    {
        let specifier = to_specifier(&pinned)?;
        if fitting_python(context.user, &specifier).is_err() {
            return Err(FormError::PinnedPythonMissing(pinned).into());
        }
        specifiers.push(specifier);
    }
    specifiers.retain(|specifier| !specifier.is_empty());
    Ok((!specifiers.is_empty()).then(|| specifiers.join(",")))
}

fn to_specifier(request: &str) -> Result<String, Error> {
    check_python_is_version(request)?;
    match PythonRequest::parse(request)? {
        PythonRequest::Versions(specifier) => Ok(specifier),
        PythonRequest::Path(_) => Err(PackageError::BadPython(request.to_owned()).into()),
    }
}

/// Lets `importlib.metadata` find the project, where many servers look up their own version.
fn write_metadata(own_folder: &Path, name: &str, version: &str) -> Result<(), Error> {
    if !is_word(name) {
        return Err(FormError::BadProject(format!("the name `{name}`")).into());
    }
    let version = version.lines().next().unwrap_or("0");
    let path = own_folder.join(format!("{}.dist-info/METADATA", name.replace('-', "_")));
    let text = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
    Ok(file::write(&path, text.as_bytes())?)
}

/// Finds a command of the project's, which this writes a script for, or else of a dependency's.
fn find_command(
    name: &str,
    project: &Project,
    environment: &PythonEnvironment,
    own_folder: &Path,
) -> Result<PathBuf, Error> {
    let missing = || FormError::NoSuchCommand(name.to_owned());
    let Some(entry_point) = project.entry_point(name).filter(|_| is_word(name)) else {
        let installed = environment.python.with_file_name(name);
        // An addon can always read its command, so that must not be a link to somewhere else.
        let is_file = installed.symlink_metadata().is_ok_and(|found| found.is_file());
        // uv also runs a folder that has a `__main__.py`.
        let found = if is_file { Some(installed) } else { project.path_of(name).ok() };
        return Ok(found.ok_or_else(missing)?);
    };

    let is_dotted_name = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "._".contains(c))
    };
    let called = entry_point.split('[').next().unwrap_or_default().replace(' ', "");
    let (module, function) = called
        .split_once(':')
        .filter(|(module, function)| is_dotted_name(module) && is_dotted_name(function))
        .ok_or_else(|| FormError::BadProject(format!("the script `{entry_point}`")))?;
    let imported = function.split('.').next().unwrap_or(function);
    let script = format!(
        "import sys\nfrom {module} import {imported}\n\n\
         if __name__ == \"__main__\":\n    sys.exit({function}())\n"
    );
    let path = own_folder.join("bin").join(name);
    file::write(&path, script.as_bytes())?;
    Ok(path)
}

/// A wheel may bring a compiled program as its command. No Python source has a zero byte.
fn is_compiled(command: &Path) -> bool {
    let mut start = [0; 16];
    let has_start = file::open_regular(command).and_then(|mut file| file.read_exact(&mut start));
    has_start.is_ok() && start.contains(&0) && !start.starts_with(b"PK")
}

/// Whether a script's `#!` line names another language. An installed command may start as a shell
/// script, which then hands itself to the environment's Python.
fn is_for_other_interpreter(script: &Path) -> bool {
    let header = script_header(script);
    let is_python_file = script.extension().is_some_and(|extension| extension == "py");
    let first_line = header.lines().next().unwrap_or_default();
    !is_python_file
        && first_line.starts_with("#!")
        && !first_line.contains("python")
        && !header.contains("'''exec'")
}
