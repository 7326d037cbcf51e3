//! Finds out what an entry's runner, such as `npx` or `uvx`, would run.

use std::path::{Path, PathBuf};

use stockade_diagnostics::{explain, with_causes};
use stockade_install::{InstalledCopy, installed_copy, sources_of};
use stockade_launch::UserContext;
use stockade_manifest::runner::{Invocation, PackageOptions};
use stockade_types::{PackageSpec, template};

use super::Unmovable;
use super::recipe::{LocalRecipe, Secrets};
use crate::ClientEntry;

/// What a runner's command stands for.
pub(super) enum Meaning {
    Install(Box<Install>),
    /// A command that is on this machine, with the folder of its code. It is confined where it is.
    Program {
        command: PathBuf,
        code: PathBuf,
    },
}

#[derive(Clone)]
pub(super) struct Install {
    pub(super) spec: PackageSpec,
    pub(super) bin: Option<String>,
    pub(super) options: PackageOptions,
}

/// Where a runner starts.
pub(super) enum Start<'a> {
    Fixed(&'a Path),
    /// In whichever folder its client has open, such as this one.
    Anywhere(&'a Path),
    /// Its client has no folder open.
    Nowhere,
}

/// `None` if the command is no runner. `now` is the recipe with today's values.
pub(super) fn resolve(
    user: &UserContext,
    entries: &[ClientEntry],
    now: &LocalRecipe,
    secrets: &Secrets,
    start: &Start<'_>,
) -> Result<Option<Meaning>, Unmovable> {
    let Some(mut invocation) = now.invocation() else { return Ok(None) };
    let user = &with_variables(user, now, secrets);
    // A program that a project's file chooses would run with the user's logins.
    if entries.iter().all(|entry| entry.file.project.is_none()) {
        invocation.options.is_users_own = true;
        invocation.options.tool_folders = tool_folders(user, now);
    } else if invocation.options.has_python_path() {
        return Err(Unmovable::PythonPath);
    }
    match start {
        Start::Fixed(folder) => invocation.options.folder = Some(folder.to_path_buf()),
        // What is installed in home itself is found from every project below it.
        Start::Anywhere(here) if *here == user.home => {
            invocation.options.folder = Some(user.home.clone())
        }
        Start::Anywhere(here) => check_same_in(user, &invocation, here)?,
        Start::Nowhere => {}
    }

    let copy = installed_copy(user, &invocation, None)
        .map_err(|error| Unmovable::Failed { message: explain(&error) })?;
    let spec = match copy {
        Some(InstalledCopy::Program { command, code }) => {
            return Ok(Some(Meaning::Program { command, code }));
        }
        Some(InstalledCopy::Release(package)) => PackageSpec::Registry(package),
        None => invocation.spec.clone(),
    };
    let bin = invocation.command().map(str::to_owned);
    Ok(Some(Meaning::Install(Box::new(Install { spec, bin, options: invocation.options }))))
}

fn with_variables(user: &UserContext, now: &LocalRecipe, secrets: &Secrets) -> UserContext {
    let mut user = user.clone();
    for (name, stored) in &now.env {
        user.set_entry_variable(name, &template::display(stored));
    }
    for (name, value) in secrets {
        if let Some(value) = value {
            user.set_entry_variable(name, value);
        }
    }
    user
}

/// Lists the runner's own folder, if the entry names it, and the PATH that the entry sets.
fn tool_folders(user: &UserContext, now: &LocalRecipe) -> Vec<PathBuf> {
    let runner = user.expand_path(&now.words[0], Path::new("/"));
    let mut folders = Vec::from_iter(runner.parent().map(Path::to_owned));
    if now.env.contains_key("PATH") {
        folders.extend(user.search_path());
    }
    folders.retain(|folder| folder.is_absolute());
    folders
}

/// An addon is one package in every folder. So an entry has to stay if it means another package in
/// the folder at hand than it does elsewhere.
fn check_same_in(
    user: &UserContext,
    invocation: &Invocation,
    here: &Path,
) -> Result<(), Unmovable> {
    let meaning = |invocation: &Invocation| {
        let copy = installed_copy(user, invocation, None).map_err(|error| with_causes(&error));
        let sources = sources_of(user, &invocation.spec, &invocation.options, None)
            .map_err(|error| with_causes(&error));
        (
            copy,
            sources
                .map(|sources| sources.package_registry().map(|registry| registry.address.clone())),
        )
    };
    let mut from_here = invocation.clone();
    from_here.options.folder = Some(here.to_owned());
    if meaning(&from_here) == meaning(invocation) {
        return Ok(());
    }
    Err(Unmovable::MeansAnotherPackage { folder: user.abbreviate(here) })
}
