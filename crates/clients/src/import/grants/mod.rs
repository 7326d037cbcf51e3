//! Guesses the grants that an imported server starts with, from its arguments and its variables.

mod hosts;
mod paths;
mod protect;

use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, is_always_readable, is_guarded};
use stockade_permissions::{Capabilities, Grants};
use stockade_store::file;
use stockade_types::hosts::HostRule;
use stockade_types::template::{self, WORKSPACE};

use self::hosts::private_host_in;
use self::paths::{PathGrant, PathRole, grant_for_path, is_script};
pub(super) use self::protect::add_protections;
use super::recipe::{LocalRecipe, Secrets};

/// The paths in these variables are never granted.
const IGNORED_VARIABLES: &[&str] = &["PATH", "HOME", "TMPDIR"];
/// Each of these variables lists folders of code, separated by colons.
const CODE_PATH_VARIABLES: &[&str] = &["PYTHONPATH", "NODE_PATH"];

pub(super) struct Guess {
    pub(super) capabilities: Capabilities,
    /// The guarded paths that the server names. Only the user can grant them.
    pub(super) guarded_paths: Vec<PathBuf>,
    /// Whether the server names a relative path.
    pub(super) has_relative_path: bool,
}

pub(super) struct GrantGuesser<'a> {
    user: &'a UserContext,
    /// The folder that a relative path starts in. `None` means the workspace.
    base: Option<&'a Path>,
    /// What `{workspace}` stands for, in stored form. `None` if the server has no workspace.
    workspace: Option<&'a str>,
    grants: Grants,
    guarded_paths: Vec<PathBuf>,
    has_relative_path: bool,
}

impl<'a> GrantGuesser<'a> {
    pub(super) fn new(
        user: &'a UserContext,
        base: Option<&'a Path>,
        workspace: Option<&'a str>,
    ) -> Self {
        Self {
            user,
            base,
            workspace,
            grants: Grants::default(),
            guarded_paths: Vec::new(),
            has_relative_path: false,
        }
    }

    /// Adds the guessed grants to `listed`, which is what Stockade's registry gives this server. A
    /// server that is not listed gets the public network instead.
    pub(super) fn guess(
        mut self,
        recipe: &LocalRecipe,
        secrets: &Secrets,
        listed: Option<&Capabilities>,
    ) -> Guess {
        self.grants.env = recipe.client_variables.keys().cloned().collect();
        let words = match recipe.invocation() {
            Some(invocation) => {
                for argument in &invocation.args {
                    self.add_if_path(value_of(argument), PathRole::Data);
                }
                invocation.args
            }
            None => {
                self.add_command(recipe);
                recipe.words.clone()
            }
        };
        let command_names_paths = !self.grants.read.is_empty() || !self.grants.write.is_empty();
        self.add_variables(recipe);

        let mut texts: Vec<&String> = words.iter().chain(recipe.env.values()).collect();
        texts.extend(secrets.values().flatten().map(|value| &**value));
        self.grants.hosts = texts.into_iter().filter_map(|text| private_host_in(text)).collect();

        let mut capabilities = match listed {
            Some(listed) => {
                // The folders that the user named take the workspace's place.
                let workspace = if command_names_paths { None } else { self.workspace };
                adapt_listed(listed, workspace, recipe, secrets)
            }
            None => {
                self.grants.hosts.insert(0, HostRule::Public);
                Capabilities::default()
            }
        };
        let Grants { read, write, .. } = &mut self.grants;
        read.retain(|path| !write.iter().any(|writable| Path::new(path).starts_with(writable)));
        capabilities.add(&self.grants);
        Guess {
            capabilities,
            guarded_paths: self.guarded_paths,
            has_relative_path: self.has_relative_path,
        }
    }

    /// Adds the paths of a command that is not a runner. Its program and its first script are code.
    fn add_command(&mut self, recipe: &LocalRecipe) {
        let values: Vec<_> = recipe.words.iter().map(|word| value_of(word)).collect();
        let script_index = values.iter().position(|value| is_script(Path::new(value)));
        for (index, value) in values.into_iter().enumerate() {
            let is_code = index == 0 || Some(index) == script_index;
            self.add_if_path(value, if is_code { PathRole::Code } else { PathRole::Data });
        }

        // Without a script, as in `python -m server`, the code is in the folder that it starts in.
        if script_index.is_none()
            && recipe.cwd.is_some()
            && let Some(folder) = self.base
            && !self.user.home.starts_with(folder)
            && !is_guarded(self.user, folder)
        {
            push_path(&mut self.grants.read, folder);
        }
    }

    fn add_variables(&mut self, recipe: &LocalRecipe) {
        for (name, value) in &recipe.env {
            if CODE_PATH_VARIABLES.contains(&name.as_str()) {
                for folder in value.split(':') {
                    self.add_if_path(folder, PathRole::Code);
                }
            } else if !IGNORED_VARIABLES.contains(&name.as_str()) {
                self.add_if_path(value, PathRole::Data);
            }
        }
    }

    /// Adds the grant that a text in stored form needs, if the text is a path.
    fn add_if_path(&mut self, stored: &str, role: PathRole) {
        let stored =
            stored.strip_prefix("file://").or(stored.strip_prefix("sqlite:///")).unwrap_or(stored);
        if stored.starts_with(WORKSPACE) {
            self.add_workspace_path(stored, role);
        } else if starts_with_dots(stored) && self.base.is_none() {
            self.has_relative_path = true;
            if !stored.starts_with("..") {
                self.add_workspace_path(&stored.replacen('.', WORKSPACE, 1), role);
            }
        } else {
            self.add_if_fixed_path(stored, role);
        }
    }

    /// Adds a path that starts with `{workspace}`. A path that could lead out is not granted.
    fn add_workspace_path(&mut self, stored: &str, role: PathRole) {
        if self.workspace.is_none() || stored.contains("..") {
            return;
        }
        match role {
            PathRole::Code => self.grants.read.push(WORKSPACE.to_owned()),
            PathRole::Data => self.grants.write.push(stored.trim_end_matches('/').to_owned()),
        }
    }

    fn add_if_fixed_path(&mut self, stored: &str, role: PathRole) {
        let is_absolute = stored.starts_with('/') || stored == "~" || stored.starts_with("~/");
        // Without a base, a relative path is looked for in a folder that does not exist.
        let base = self.base.unwrap_or(Path::new("/nowhere"));
        let named = base.join(self.user.expand_home(template::display(stored)));
        let names_existing_file = stored.contains(['/', '.']) && named.exists();
        if !is_absolute && !starts_with_dots(stored) && !names_existing_file {
            return;
        }
        if !is_absolute {
            self.has_relative_path = true;
        }

        let real = file::resolve(&named);
        if is_always_readable(&real) {
            return;
        }
        match grant_for_path(self.user, &named, &real, role) {
            Some(PathGrant::Read(path)) => push_path(&mut self.grants.read, path),
            Some(PathGrant::Write(path)) => push_path(&mut self.grants.write, path),
            Some(PathGrant::Guarded) => self.guarded_paths.push(real),
            None => {}
        }
    }
}

/// Whether a path's first part is `.` or `..`.
fn starts_with_dots(path: &str) -> bool {
    path == "." || path.starts_with("./") || path.starts_with("../")
}

/// Returns the value of a `--flag=value`, or else the whole word.
fn value_of(word: &str) -> &str {
    match word.split_once('=') {
        Some((_, value)) if word.starts_with('-') => value,
        _ => word,
    }
}

/// Adds a path in stored form. An entry cannot hold a path that is not UTF-8.
fn push_path(paths: &mut Vec<String>, path: &Path) {
    if let Some(text) = path.to_str() {
        paths.push(template::literal(text));
    }
}

/// Replaces `{workspace}` in the registry's capabilities, and removes the grants of the variables
/// that the recipe sets itself.
fn adapt_listed(
    listed: &Capabilities,
    workspace: Option<&str>,
    recipe: &LocalRecipe,
    secrets: &Secrets,
) -> Capabilities {
    let mut capabilities = listed.clone();
    capabilities.replace_paths(|path| {
        if path == WORKSPACE { workspace.map(str::to_owned) } else { Some(path.to_owned()) }
    });
    capabilities.take_variables(|name| secrets.contains_key(name) || recipe.env.contains_key(name));
    capabilities
}
