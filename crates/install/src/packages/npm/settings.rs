//! The part of the user's npm configuration that says how to reach a registry.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_store::file;

use crate::Error;
use crate::packages::settings::{Settings, read_text_or_empty, user_variables};

const VARIABLE_PREFIX: &str = "npm_config_";
const REGISTRY_KEYS: &[&str] = &[
    "registry",
    "proxy",
    "https-proxy",
    "noproxy",
    "strict-ssl",
    "ca",
    "ca[]",
    "cafile",
    "cert",
    "key",
    "_auth",
    "_authToken",
    "_password",
    "username",
    "always-auth",
];

/// Merges the user's `npmrc` files and variables into one `.npmrc` for the job.
pub(super) fn read(user: &UserContext, node: &Path) -> Result<Settings, Error> {
    let from_variables: BTreeMap<_, _> = user_variables(user)
        .filter_map(|(name, value)| Some((key_of_variable(&name)?, value)))
        .collect();

    // A later line overrides an earlier line, so the variables come last.
    let mut lines = Vec::new();
    for path in config_files(user, node, &from_variables) {
        for line in read_text_or_empty(&path)?.lines() {
            if let Some((key, value)) = line.split_once('=') {
                lines.push((
                    expand_variables(user, key.trim()),
                    expand_variables(user, value.trim()),
                ));
            }
        }
    }
    for (key, value) in from_variables {
        lines.push((key, value.replace('\n', "\\n")));
    }

    let mut settings = Settings::with_proxies(user);
    let mut npmrc = String::new();
    for (key, mut value) in lines {
        if !is_about_registry(&key) {
            continue;
        }
        // `cafile`, `certfile` and `keyfile` name files that the job has to read.
        if key.ends_with("file") {
            value = expand_path(user, &value);
            settings.allow_if_path(&value);
        }
        npmrc.push_str(&format!("{key}={value}\n"));
    }
    settings.files.push((".npmrc", npmrc));
    Ok(settings)
}

/// Lists the `npmrc` files, from the lowest precedence to the highest.
fn config_files(
    user: &UserContext,
    node: &Path,
    from_variables: &BTreeMap<String, String>,
) -> [PathBuf; 3] {
    // Node is installed as `PREFIX/bin/node`.
    let prefix = file::resolve(node).ancestors().nth(2).map(Path::to_owned).unwrap_or_default();
    let path_in = |key: &str| from_variables.get(key).map(PathBuf::from);
    [
        PathBuf::from("/etc/npmrc"),
        path_in("globalconfig").unwrap_or_else(|| prefix.join("etc/npmrc")),
        path_in("userconfig").unwrap_or_else(|| user.home.join(".npmrc")),
    ]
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

fn is_about_registry(key: &str) -> bool {
    let is_for_one_host = key.starts_with("//");
    let is_for_one_scope = key.starts_with('@') && key.ends_with(":registry");
    is_for_one_host || is_for_one_scope || REGISTRY_KEYS.contains(&key)
}

/// Removes the quotes around a path and fills in its `~/`, since the job has another home.
fn expand_path(user: &UserContext, value: &str) -> String {
    let path = value.trim_matches(['"', '\'']);
    match path.strip_prefix("~/") {
        Some(rest) => user.home.join(rest).display().to_string(),
        None => path.to_owned(),
    }
}

/// Fills in `${NAME}` and `${NAME?}`, since the job will not have the user's variables.
fn expand_variables(user: &UserContext, text: &str) -> String {
    let mut parts = text.split("${");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        if let Some((name, rest)) = part.split_once('}') {
            let value = user.variable(name.trim_end_matches('?')).unwrap_or_default();
            expanded.push_str(value.to_string_lossy().trim());
            expanded.push_str(rest);
        } else {
            expanded.push_str("${");
            expanded.push_str(part);
        }
    }
    expanded
}
