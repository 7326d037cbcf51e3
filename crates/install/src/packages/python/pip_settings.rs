//! The part of the user's pip configuration that says how to reach an index.

use std::collections::BTreeMap;
use std::path::PathBuf;

use stockade_launch::UserContext;

use super::index::{config_home, normalise_key, shared_settings};
use crate::Error;
use crate::packages::settings::{Settings, read_text_or_empty, user_variables};

const INDEX_KEYS: &[&str] = &[
    "index-url",
    "extra-index-url",
    "no-index",
    "find-links",
    "trusted-host",
    "proxy",
    "cert",
    "client-cert",
    "timeout",
    "default-timeout",
];
/// The sections of `pip.conf` that apply to an install.
const SECTIONS: &[&str] = &["[global]", "[install]", "[download]"];

/// Merges the user's `pip.conf` files and variables into variables for the job.
pub(super) fn read(user: &UserContext) -> Result<Settings, Error> {
    let mut values = BTreeMap::new();
    for path in config_files(user) {
        values.extend(parse_pip_conf(&read_text_or_empty(&path)?));
    }
    for (name, value) in user_variables(user) {
        if let Some(key) = name.strip_prefix("PIP_") {
            values.insert(normalise_key(key), value);
        }
    }
    values.retain(|key, _| INDEX_KEYS.contains(&key.as_str()));

    let mut settings = shared_settings(user)?;
    for (key, value) in values {
        for word in value.split_whitespace() {
            settings.allow_if_path(word);
        }
        settings.set_variable(format!("PIP_{}", key.to_uppercase().replace('-', "_")), value);
    }
    Ok(settings)
}

/// Lists the `pip.conf` files, from the lowest precedence to the highest.
fn config_files(user: &UserContext) -> Vec<PathBuf> {
    let mut files = vec![
        PathBuf::from("/etc/xdg/pip/pip.conf"),
        PathBuf::from("/etc/pip.conf"),
        user.home.join(".pip/pip.conf"),
        config_home(user).join("pip/pip.conf"),
    ];
    if let Some(path) = user.variable("PIP_CONFIG_FILE") {
        files.push(path.into());
    }
    files
}

/// Returns the keys and values in [`SECTIONS`].
fn parse_pip_conf(text: &str) -> Vec<(String, String)> {
    let mut settings: Vec<(String, String)> = Vec::new();
    let mut section_applies = false;
    for line in text.lines() {
        let trimmed = line.trim();
        if trimmed.starts_with('[') {
            section_applies = SECTIONS.contains(&trimmed);
        } else if !section_applies || trimmed.starts_with(['#', ';']) {
            continue;
        } else if let Some(setting) = parse_setting(line) {
            settings.push(setting);
        } else if let Some((_, value)) = settings.last_mut() {
            *value = format!("{value} {trimmed}").trim().to_owned();
        }
    }
    settings
}

/// Returns a line's key and value. `None` for a line that continues the previous value.
fn parse_setting(line: &str) -> Option<(String, String)> {
    let (key, value) = line.split_once(['=', ':'])?;
    let key = normalise_key(key);
    // An indented `https://…` has a colon too, so an indented line needs a known key.
    if line.starts_with([' ', '\t']) && !INDEX_KEYS.contains(&key.as_str()) {
        return None;
    }
    Some((key, value.trim().to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pip_conf_values_continue_on_indented_lines() {
        let text = "[global]\nindex_url = https://a/s\nfind-links =\n  /w\n  https://b\n\n[list]\ncert = x";
        let expected = [("index-url", "https://a/s"), ("find-links", "/w https://b")];
        let expected = expected.map(|(key, value)| (key.to_owned(), value.to_owned()));
        assert_eq!(parse_pip_conf(text), expected);
    }
}
