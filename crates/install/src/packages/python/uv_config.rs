//! Reads the `uv.toml` files that uvx reads. A project's are not among them.

use std::path::PathBuf;

use serde_json::{Map, Value};
use stockade_document::Document;
use stockade_manifest::runner::Runner;
use stockade_store::Error as StoreError;

use super::index::{config_home, system_config_folders};
use crate::Error;
use crate::packages::runner_context::{RunnerContext, Setter};
use crate::packages::settings::read_text_or_empty;

/// The keys that uvx does not use, or that are about the user's folders and programs, which a job
/// cannot reach. Every other key is passed on, so that uv decides what it means.
const LEFT_OUT: &[&str] = &[
    "pip",
    "cache-dir",
    "no-cache",
    "link-mode",
    "compile-bytecode",
    "keyring-provider",
    "upgrade",
    "upgrade-package",
    "reinstall",
    "reinstall-package",
    "constraint-dependencies",
    "override-dependencies",
    "exclude-dependencies",
    "build-constraint-dependencies",
    "python-preference",
    "python-downloads",
];
/// The keys in `[pip]` that say where packages come from.
const PIP_INDEX_KEYS: &[&str] = &[
    "index",
    "index-url",
    "extra-index-url",
    "no-index",
    "find-links",
    "index-strategy",
    "exclude-newer",
];

pub(super) struct ConfigFile {
    /// The folder that its relative paths start in.
    pub(super) folder: PathBuf,
    pub(super) set_by: Setter,
    pub(super) keys: Map<String, Value>,
}

/// Reads the files, from the highest precedence to the lowest.
pub(super) fn read(runner: &RunnerContext) -> Result<Vec<ConfigFile>, Error> {
    let mut files = Vec::new();
    for (path, is_local) in paths(runner)? {
        let text = read_text_or_empty(&path)?;
        let document = Document::toml(text.as_bytes()).map_err(StoreError::invalid(&path))?;
        let Value::Object(mut keys) = document.root().to_json() else { continue };
        // uvx ignores `[pip]`, but someone who adds a package without a runner means that index too.
        if runner.runner != Some(Runner::Uvx)
            && let Some(Value::Object(pip)) = keys.get("pip").cloned()
        {
            for (key, value) in pip.into_iter().filter(|(key, _)| PIP_INDEX_KEYS.contains(&&**key))
            {
                keys.entry(key).or_insert(value);
            }
        }
        keys.retain(|key, _| !LEFT_OUT.contains(&&**key));
        let folder = path.parent().unwrap_or(&path).to_owned();
        files.push(ConfigFile { folder, set_by: runner.file_setter(&path, is_local), keys });
    }
    Ok(files)
}

/// Lists the files, each with whether a local setting has named it.
fn paths(runner: &RunnerContext) -> Result<Vec<(PathBuf, bool)>, Error> {
    if let Some(named) = runner.flag("config-file").or_else(|| runner.variable("UV_CONFIG_FILE")) {
        let path = runner.path(&named.value);
        if !path.exists() {
            return Err(named.unsupported());
        }
        return Ok(vec![(path, named.set_by.is_local)]);
    }
    let is_on = |name| runner.variable(name).is_some_and(|variable| variable.is_on());
    if runner.flag("no-config").is_some() || is_on("UV_NO_CONFIG") {
        return Ok(Vec::new());
    }

    let mut paths = match runner.variable("XDG_CONFIG_HOME").filter(|named| named.set_by.is_local) {
        Some(named) => vec![(runner.path(&named.value).join("uv/uv.toml"), true)],
        None => vec![(config_home(runner).join("uv/uv.toml"), false)],
    };
    if !is_on("UV_NO_SYSTEM_CONFIG") {
        let (mut folders, is_local) =
            match runner.variable("XDG_CONFIG_DIRS").filter(|named| named.set_by.is_local) {
                Some(named) => {
                    (named.value.split(':').map(|folder| runner.path(folder)).collect(), true)
                }
                None => (system_config_folders(runner), false),
            };
        folders.push("/etc".into());
        // Only the first of the system's files counts.
        let mut files = folders.iter().map(|folder| folder.join("uv/uv.toml"));
        paths.extend(files.find(|path| path.is_file()).map(|path| (path, is_local)));
    }
    Ok(paths)
}

/// Adds the keys of a file with lower precedence. Lists are joined, and tables are merged.
pub(super) fn merge_below(merged: &mut Map<String, Value>, lower: Map<String, Value>) {
    for (key, value) in lower {
        match (merged.get_mut(&key), value) {
            (None, value) => {
                merged.insert(key, value);
            }
            (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
            (Some(Value::Object(table)), Value::Object(more)) => merge_below(table, more),
            (Some(_), _) => {}
        }
    }
}

/// Returns a string as it is, and any other value as it would be typed.
pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
