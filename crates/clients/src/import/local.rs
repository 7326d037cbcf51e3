//! Works out the source, the grants and the files of a server that runs on this machine.

use std::path::{Path, PathBuf};

use stockade_install::{DefaultProtections, Source};
use stockade_launch::UserContext;
use stockade_manifest::addon::Manifest;
use stockade_manifest::registry::Registry;
use stockade_manifest::runner::Invocation;
use stockade_permissions::{Capabilities, Grants, denial};
use stockade_store::file;
use stockade_types::AddonName;
use stockade_types::package::Package;
use stockade_types::template::{self, WORKSPACE};

use super::grants::{GrantGuesser, add_protections};
use super::home_files::{self, HomeFile};
use super::recipe::{LocalRecipe, Secrets};
use super::runner_cache::with_version_in_use;
use crate::ClientEntry;

pub(super) struct LocalPlanner<'a> {
    pub(super) user: &'a UserContext,
    pub(super) registry: &'a Registry,
    pub(super) addon: &'a AddonName,
    /// The entries of one server. There is at least one.
    pub(super) entries: &'a [ClientEntry],
}

pub(super) struct LocalPlan {
    pub(super) source: Source,
    pub(super) capabilities: Capabilities,
    pub(super) is_guess: bool,
    pub(super) notes: Vec<String>,
    pub(super) home_files: Vec<HomeFile>,
}

impl LocalPlanner<'_> {
    /// Plans the addon. The recipe's folder and variables are adjusted to suit a confined addon.
    pub(super) fn plan(&self, recipe: &mut LocalRecipe, secrets: &Secrets) -> LocalPlan {
        let user = self.user;
        let cwd = self.fixed_cwd(recipe);
        let base = cwd.as_deref().or(self.project());
        let package = recipe.invocation().map(|invocation| invocation.package);
        let source = match &package {
            Some(package) => Source::Package(with_version_in_use(user, self.project(), package)),
            None => Source::Command(program_path(&recipe.words[0], base)),
        };

        let mut files = Vec::new();
        if let Some(package) = &package
            && let Some(memory) = home_files::relocate_memory(user, self.project(), package, recipe)
        {
            files.push(memory);
        }

        let defaults = DefaultProtections::on_this_machine(user);
        let listed = package.and_then(|package| listed_manifest(self.registry, &package));
        let listed = listed.and_then(|manifest| defaults.adapt(manifest).capabilities);
        let workspace = self.workspace();
        let mut guess = GrantGuesser::new(user, base, workspace.as_deref()).guess(
            recipe,
            secrets,
            listed.as_ref(),
        );
        // A listed server that writes has its protections from the registry.
        if listed.as_ref().is_none_or(|listed| listed.permissions().write.is_empty()) {
            let names = [self.addon.as_str(), &name_of(&source)];
            guess.capabilities.edit(|permissions| add_protections(permissions, &names, defaults));
        }
        if let Some(cwd) = &cwd {
            recipe.cwd = Some(template::literal(&cwd.to_string_lossy()));
        } else if guess.has_relative_path && recipe.cwd.is_none() {
            // The server has to start where its client would have started it.
            recipe.cwd = workspace;
        }

        files.extend(home_files::for_tools(user, &self.entries[0].name, recipe));
        LocalPlan {
            source,
            capabilities: guess.capabilities,
            is_guess: listed.is_none(),
            notes: self.notes(&files, guess.guarded_paths),
            home_files: files,
        }
    }

    fn project(&self) -> Option<&Path> {
        self.entries[0].project.as_deref()
    }

    /// Returns the real path of the recipe's `cwd`, unless the path depends on the workspace.
    fn fixed_cwd(&self, recipe: &LocalRecipe) -> Option<PathBuf> {
        let stored = recipe.cwd.as_ref().filter(|cwd| !template::uses_workspace(cwd))?;
        let path = match self.project() {
            Some(project) => project.join(self.user.expand_home(template::display(stored))),
            None => self.user.expand_path(stored, Path::new("/")),
        };
        Some(file::resolve(&path))
    }

    /// Returns the addon's workspace in stored form. `None` if one of its clients has no workspace.
    fn workspace(&self) -> Option<String> {
        if let Some(project) = self.project() {
            Some(template::literal(&project.to_string_lossy()))
        } else if self.entries.iter().all(|entry| entry.file.client.profile().has_workspace) {
            Some(WORKSPACE.to_owned())
        } else {
            None
        }
    }

    /// Tells the user which files come along, and which guarded paths the server probably needs.
    fn notes(&self, files: &[HomeFile], mut guarded_paths: Vec<PathBuf>) -> Vec<String> {
        let mut notes = Vec::new();
        for file in files {
            match file {
                HomeFile::Memory { copied_from } => {
                    let path = self.user.abbreviate(copied_from);
                    notes.push(format!("gets a copy of {path}, and uses that from now on"));
                }
                HomeFile::GitIdentity { .. } => {
                    notes.push("gets your name and address for git".to_owned());
                }
                HomeFile::CredentialLink { target, .. } => guarded_paths.push(target.clone()),
            }
        }
        guarded_paths.dedup();
        for path in guarded_paths {
            let path = self.user.abbreviate(&path);
            let grant = Grants { read: vec![template::literal(&path)], ..Grants::default() };
            let command = denial::command(Some(self.addon), &grant);
            notes.push(format!(
                "probably needs {path}, which is guarded and not granted: {command}"
            ));
        }
        notes
    }
}

/// Converts the program from stored form, and makes a relative path start at `base`.
fn program_path(stored: &str, base: Option<&Path>) -> String {
    let program = template::display(stored);
    let is_plain_path = program.contains('/') && !program.starts_with(['~', '{']);
    match base {
        Some(base) if is_plain_path => base.join(&program).display().to_string(),
        _ => program,
    }
}

/// The name of the package or of the program's file.
fn name_of(source: &Source) -> String {
    match source {
        Source::Package(package) => package.to_string(),
        Source::Command(program) => program.rsplit('/').next().unwrap_or_default().to_owned(),
        _ => String::new(),
    }
}

/// Returns the registry's confined addon that runs any version of the same package.
pub(super) fn listed_manifest<'a>(
    registry: &'a Registry,
    package: &Package,
) -> Option<&'a Manifest> {
    let unversioned = package.at(None);
    registry
        .entries()
        .filter(|manifest| {
            package_of(manifest).is_some_and(|listed| listed.at(None) == unversioned)
        })
        .find(|manifest| manifest.capabilities.is_some())
}

fn package_of(manifest: &Manifest) -> Option<Package> {
    let words: Vec<_> = manifest.mcp.as_ref()?.command()?.words().collect();
    Some(Invocation::parse(&words)?.package)
}
