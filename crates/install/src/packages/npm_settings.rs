//! The part of the user's npm configuration that says how to reach a registry.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_store::file;

use super::job::{Settings, settings_text, variables};
use crate::Error;

const KEYS: &[&str] = &[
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

pub(super) fn read(user: &UserContext, node: &Path) -> Result<Settings, Error> {
    let from_env: BTreeMap<_, _> = variables(user)
        .filter_map(|(name, value)| {
            let key = name.get(11..).filter(|_| name[..11].eq_ignore_ascii_case("npm_config_"))?;
            let is_literal = key.starts_with(['/', '_']);
            Some((
                if is_literal { key.into() } else { key.to_lowercase().replace('_', "-") },
                value,
            ))
        })
        .collect();
    let prefix = file::resolve(node).ancestors().nth(2).map(Path::to_owned).unwrap_or_default();
    let named = |key: &str, default: PathBuf| from_env.get(key).map_or(default, PathBuf::from);
    let files = [
        PathBuf::from("/etc/npmrc"),
        named("globalconfig", prefix.join("etc/npmrc")),
        named("userconfig", user.home.join(".npmrc")),
    ];

    let mut lines = Vec::new();
    for path in files {
        let text = settings_text(&path)?;
        let pairs = text.lines().filter_map(|line| line.split_once('='));
        lines.extend(
            pairs.map(|(key, value)| (expand(user, key.trim()), expand(user, value.trim()))),
        );
    }
    lines.extend(from_env.into_iter().map(|(key, value)| (key, value.replace('\n', "\\n"))));

    let (mut settings, mut npmrc) = (Settings::proxies(user), String::new());
    for (key, mut value) in lines {
        let is_scoped = key.starts_with("//") || key.starts_with('@') && key.ends_with(":registry");
        if !is_scoped && !KEYS.contains(&key.as_str()) {
            continue;
        }
        if key.ends_with("file") {
            let path = value.trim_matches(['"', '\'']);
            value = path
                .strip_prefix("~/")
                .map_or(path.into(), |rest| user.home.join(rest).display().to_string());
            settings.allow_path(&value);
        }
        let _ = writeln!(npmrc, "{key}={value}");
    }
    settings.files.push((".npmrc", npmrc));
    Ok(settings)
}

/// Fills in `${NAME}`, since the job will not have the user's variables.
fn expand(user: &UserContext, text: &str) -> String {
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| match part.split_once('}') {
        Some((name, rest)) => {
            let value = user.variable(name.trim_end_matches('?')).unwrap_or_default();
            done + value.to_string_lossy().trim() + rest
        }
        None => done + "${" + part,
    })
}
