//! Finds the places in which npm looks for settings.
//!
//! `npm config` could be asked, but it hides logins, and even paths that look like keys.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use serde_json::Value;
use stockade_store::file;

use super::{keys, npmrc};
use crate::Error;
use crate::packages::runner_context::{RunnerContext, Setting};

const VARIABLE_PREFIX: &str = "npm_config_";
const FILE_KEYS: &[&str] = &["userconfig", "globalconfig"];

pub(super) struct Layers {
    /// Each place's settings as they are written, from the lowest precedence to the highest.
    pub(super) settings: Vec<Vec<Setting>>,
    /// A local setting that says where a file of settings is.
    pub(super) locally_named_file: Option<Setting>,
    /// The folder that `npm install --global` installs below.
    pub(super) global_prefix: PathBuf,
}

impl Layers {
    /// `npm` and `node` are the programs. Either may be missing while an install is only planned.
    pub(super) fn read(
        runner: &RunnerContext,
        npm: Option<&Path>,
        node: Option<&Path>,
    ) -> Result<Self, Error> {
        let read = |path: &Path, is_local| npmrc::read(path, &runner.file_setter(path, is_local));
        let builtin = match npm.and_then(code_of) {
            Some(code) => read(&code.join("npmrc"), false)?,
            None => Vec::new(),
        };
        let users_variables = from_variables(runner.users_variables());
        let local_variables = from_variables(runner.local_variables());
        let given = [&builtin[..], &users_variables, &local_variables, &runner.flags].concat();

        let own_file = runner.user.home.join(".npmrc");
        let (user_file, is_local) =
            named_path(runner, &given, "userconfig").unwrap_or((own_file, false));
        let user = read(&user_file, is_local)?;
        let mut project = Vec::new();
        if let Some(folder) = &runner.folder {
            let path = project_root(folder).join(".npmrc");
            if file::resolve(&path) != file::resolve(&user_file) {
                project = read(&path, true)?;
            }
        }
        if let Some(setting) =
            project.iter().find(|setting| FILE_KEYS.contains(&keys::normalise(&setting.key)))
        {
            return Err(setting.unsupported());
        }

        let given = [&builtin[..], &user, &users_variables, &local_variables].concat();
        let (global_prefix, is_local) = named_path(runner, &given, "prefix")
            .unwrap_or_else(|| (default_prefix(runner, node), false));
        let (global_file, is_local) = named_path(runner, &given, "globalconfig")
            .unwrap_or((global_prefix.join("etc/npmrc"), is_local));
        let global = read(&global_file, is_local)?;

        let mut local = local_variables.iter().chain(&runner.flags);
        let locally_named_file = local
            .find(|setting| setting.key == "prefix" || FILE_KEYS.contains(&&*setting.key))
            .cloned();

        let settings = vec![
            builtin,
            global,
            user,
            project,
            users_variables,
            local_variables,
            runner.flags.clone(),
        ];
        Ok(Self { settings, locally_named_file, global_prefix })
    }
}

/// Finds the folder of npm's own code, from its program, which is `FOLDER/bin/npm-cli.js`.
pub(super) fn code_of(npm: &Path) -> Option<PathBuf> {
    let real = file::resolve(npm);
    real.ancestors().nth(2).filter(|folder| folder.ends_with("npm")).map(Path::to_owned)
}

/// Returns the path that the last setting of a key names, and whether a local setting named it.
fn named_path(runner: &RunnerContext, settings: &[Setting], key: &str) -> Option<(PathBuf, bool)> {
    let setting = settings.iter().rfind(|setting| setting.key == key)?;
    let filled = npmrc::fill(runner, &setting.value)?;
    Some((runner.path(&filled.text), setting.set_by.is_local || !filled.entry_variables.is_empty()))
}

fn default_prefix(runner: &RunnerContext, node: Option<&Path>) -> PathBuf {
    if let Some(prefix) = runner.user.variable("PREFIX") {
        return prefix.into();
    }
    // Node is installed as `PREFIX/bin/node`.
    let node = file::resolve(node.unwrap_or("/usr/bin/node".as_ref()));
    node.ancestors().nth(2).unwrap_or("/".as_ref()).to_owned()
}

fn from_variables(variables: Vec<Setting>) -> Vec<Setting> {
    let mut settings = Vec::new();
    for variable in variables {
        if let Some(key) = key_of_variable(&variable.key)
            && !variable.value.is_empty()
        {
            settings.push(Setting { key, ..variable });
        }
    }
    settings
}

/// Returns the key that an `npm_config_…` variable sets. `None` for any other variable.
fn key_of_variable(name: &str) -> Option<String> {
    let (prefix, key) = name.split_at_checked(VARIABLE_PREFIX.len())?;
    if !prefix.eq_ignore_ascii_case(VARIABLE_PREFIX) {
        return None;
    }
    // Keys such as `//host/:_authToken` and `_auth` are taken as they are written.
    if key.starts_with(['/', '_']) {
        return Some(key.to_owned());
    }
    Some(key.to_lowercase().replace('_', "-"))
}

/// Finds the nearest folder that is a package or has packages. Without one, `folder` itself counts.
pub(super) fn nearest_package(folder: &Path) -> &Path {
    let is_package = |folder: &&Path| {
        folder.join("package.json").is_file() || folder.join("node_modules").is_dir()
    };
    folder.ancestors().find(is_package).unwrap_or(folder)
}

/// Finds the folder whose `.npmrc` applies: the nearest package, or the root that lists that
/// package among its workspaces.
pub(super) fn project_root(folder: &Path) -> &Path {
    let package = nearest_package(folder);
    package.ancestors().skip(1).find(|root| has_workspace(root, package)).unwrap_or(package)
}

fn has_workspace(root: &Path, package: &Path) -> bool {
    let manifest = package_json(root);
    let workspaces = &manifest["workspaces"];
    let patterns = workspaces.as_array().or(workspaces["packages"].as_array());
    let relative = package.strip_prefix(root).unwrap_or(package);
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };

    let mut is_listed = false;
    for written in patterns.into_iter().flatten().filter_map(Value::as_str) {
        let pattern =
            written.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        if Pattern::new(pattern).is_ok_and(|pattern| pattern.matches_path_with(relative, options)) {
            is_listed = !written.starts_with('!');
        }
    }
    is_listed && package.join("package.json").is_file()
}

/// Null if the file is missing or cannot be read, which npm also takes for an empty package.
pub(super) fn package_json(folder: &Path) -> Value {
    file::read_json(&folder.join("package.json"), "").ok().flatten().unwrap_or_default()
}
