//! The part of the user's uv or pip configuration that says how to reach an index.

use std::collections::BTreeMap;
use std::path::PathBuf;

use stockade_document::Problem;
use stockade_launch::UserContext;
use toml_edit::{DocumentMut, Item};

use super::job::{Settings, settings_text, variables};
use crate::Error;

const PIP_KEYS: &[&str] = &[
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
const UV_KEYS: &[&str] = &[
    "index",
    "default-index",
    "index-url",
    "extra-index-url",
    "index-strategy",
    "no-index",
    "find-links",
    "native-tls",
    "system-certs",
    "allow-insecure-host",
    "insecure-host",
    "http-timeout",
];

pub(super) fn for_pip(user: &UserContext) -> Result<Settings, Error> {
    let mut files = ["/etc/xdg/pip/pip.conf", "/etc/pip.conf"].map(PathBuf::from).to_vec();
    files.extend([user.home.join(".pip/pip.conf"), config_home(user).join("pip/pip.conf")]);
    files.extend(user.variable("PIP_CONFIG_FILE").map(PathBuf::from));
    let mut values = BTreeMap::new();
    for path in files {
        values.extend(pip_conf(&settings_text(&path)?));
    }
    values.extend(
        variables(user)
            .filter_map(|(name, value)| Some((key_of(name.strip_prefix("PIP_")?), value))),
    );
    values.retain(|key, _| PIP_KEYS.contains(&key.as_str()));

    let mut settings = with_netrc(user)?;
    for (key, value) in values {
        value.split_whitespace().for_each(|word| settings.allow_path(word));
        settings.env.push((format!("PIP_{}", key.to_uppercase().replace('-', "_")), value));
    }
    Ok(settings)
}

pub(super) fn for_uv(user: &UserContext) -> Result<Settings, Error> {
    let files = match user.variable("UV_CONFIG_FILE") {
        Some(only) => vec![PathBuf::from(only)],
        None => vec!["/etc/uv/uv.toml".into(), config_home(user).join("uv/uv.toml")],
    };
    let (mut settings, mut kept) = (with_netrc(user)?, DocumentMut::new());
    for path in files {
        let document = settings_text(&path)?.parse::<DocumentMut>().map_err(|error| {
            stockade_store::Error::invalid(&path)(Problem::new(error.message()))
        })?;
        let for_pip =
            document.get("pip").and_then(Item::as_table_like).into_iter().flat_map(|t| t.iter());
        for (key, item) in for_pip.chain(document.iter()).filter(|(key, _)| UV_KEYS.contains(key)) {
            kept.insert(key, item.clone());
        }
    }
    let kept = kept.to_string();
    kept.split(['"', '\'']).for_each(|quoted| settings.allow_path(quoted));
    settings.files.push(("uv.toml", kept));

    for (name, value) in variables(user) {
        let is_key =
            name.strip_prefix("UV_").is_some_and(|key| UV_KEYS.contains(&key_of(key).as_str()));
        if is_key || name.starts_with("UV_INDEX_") || name == "SSL_CLIENT_CERT" {
            if !is_login(&name) || name == "SSL_CLIENT_CERT" {
                value.split([' ', ',']).for_each(|word| settings.allow_path(word));
            }
            settings.env.push((name, value));
        }
    }
    Ok(settings)
}

/// A source build runs the package's code while the index is still in use, so it gets the
/// index's address and no way to log in.
pub(super) fn without_logins(settings: &Settings) -> Settings {
    let (logins, env): (Vec<_>, Vec<_>) = settings.env.iter().partition(|(name, _)| is_login(name));
    let files = settings.files.iter().filter(|(name, _)| *name != ".netrc");
    let is_key = |path: &PathBuf| {
        logins.iter().any(|(_, value)| stockade_store::file::resolve(value.as_ref()) == *path)
    };
    Settings {
        env: env.iter().map(|(name, value)| (name.clone(), without_userinfo(value))).collect(),
        files: files.map(|(name, content)| (*name, without_userinfo(content))).collect(),
        readable: settings.readable.iter().filter(|path| !is_key(path)).cloned().collect(),
    }
}

fn is_login(variable: &str) -> bool {
    ["_USERNAME", "_PASSWORD", "_CLIENT_CERT"].iter().any(|ending| variable.ends_with(ending))
}

fn without_userinfo(text: &str) -> String {
    let parts = text.split("://").map(|part| {
        let authority =
            part.find(|c: char| c.is_whitespace() || "/\"'".contains(c)).unwrap_or(part.len());
        &part[part[..authority].rfind('@').map_or(0, |at| at + 1)..]
    });
    parts.collect::<Vec<_>>().join("://")
}

fn with_netrc(user: &UserContext) -> Result<Settings, Error> {
    let path = user.variable("NETRC").map_or_else(|| user.home.join(".netrc"), PathBuf::from);
    let mut settings = Settings::proxies(user);
    settings.files.push((".netrc", settings_text(&path)?));
    Ok(settings)
}

fn config_home(user: &UserContext) -> PathBuf {
    user.variable("XDG_CONFIG_HOME").map_or_else(|| user.home.join(".config"), PathBuf::from)
}

fn key_of(name: &str) -> String {
    name.trim().to_lowercase().replace('_', "-")
}

/// The settings of the sections that an install reads. An indented line continues a value.
fn pip_conf(text: &str) -> Vec<(String, String)> {
    let (mut settings, mut applies) = (Vec::<(String, String)>::new(), false);
    for line in text.lines().filter(|line| !line.trim_start().starts_with(['#', ';'])) {
        let is_known = |(key, _): &(&str, &str)| PIP_KEYS.contains(&key_of(key).as_str());
        let setting = line
            .split_once(['=', ':'])
            .filter(|pair| is_known(pair) || !line.starts_with([' ', '\t']));
        if line.trim_start().starts_with('[') {
            applies = ["[global]", "[install]", "[download]"].contains(&line.trim());
        } else if let Some((key, value)) = setting.filter(|_| applies) {
            settings.push((key_of(key), value.trim().to_owned()));
        } else if let Some((_, value)) = settings.last_mut().filter(|_| applies) {
            *value = format!("{value} {}", line.trim()).trim().to_owned();
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pip_conf_values_continue_on_indented_lines() {
        let text = "[global]\nindex_url = https://a/s\nfind-links =\n  /w\n  https://b\n\n[list]\ncert = x";
        let wanted = [("index-url", "https://a/s"), ("find-links", "/w https://b")];
        assert_eq!(pip_conf(text), wanted.map(|(key, value)| (key.to_owned(), value.to_owned())));
    }

    #[test]
    fn a_source_build_gets_addresses_and_no_login() {
        let env =
            [("UV_INDEX", "a=https://me:p@ss@h/x@y http://t@i"), ("UV_INDEX_A_PASSWORD", "p")];
        let settings = Settings {
            env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            files: vec![
                (".netrc", "machine h".into()),
                ("uv.toml", "url = 'https://u:p@h'".into()),
            ],
            readable: Vec::new(),
        };
        let Settings { env, files, .. } = without_logins(&settings);
        assert_eq!(env, [("UV_INDEX".to_owned(), "a=https://h/x@y http://i".to_owned())]);
        assert_eq!(files, [("uv.toml", "url = 'https://h'".to_owned())]);
    }
}
