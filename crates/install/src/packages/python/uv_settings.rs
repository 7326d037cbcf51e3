//! The part of the user's uv configuration that says how to reach an index.

use std::path::{Path, PathBuf};

use stockade_document::Problem;
use stockade_launch::UserContext;
use stockade_store::Error as StoreError;
use toml_edit::{DocumentMut, Item, TableLike};

use super::index::{config_home, is_login_variable, normalise_key, shared_settings};
use crate::Error;
use crate::packages::settings::{Settings, read_text_or_empty, user_variables};

const INDEX_KEYS: &[&str] = &[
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
const CLIENT_CERTIFICATE: &str = "SSL_CLIENT_CERT";

/// Merges the user's `uv.toml` files into one file for the job, and passes on uv's variables.
pub(super) fn read(user: &UserContext) -> Result<Settings, Error> {
    let mut settings = shared_settings(user)?;
    let config = merged_config(user)?;
    // Any quoted string in the file may be the path of a local index.
    for piece in config.split(['"', '\'']) {
        settings.allow_if_path(piece);
    }
    settings.files.push(("uv.toml", config));

    for (name, value) in user_variables(user).filter(|(name, _)| is_about_index(name)) {
        // A user name or a password that starts with a slash is still no path.
        if !is_login_variable(&name) || name == CLIENT_CERTIFICATE {
            for word in value.split([' ', ',']) {
                settings.allow_if_path(word);
            }
        }
        settings.set_variable(name, value);
    }
    Ok(settings)
}

fn is_about_index(variable: &str) -> bool {
    let key = variable.strip_prefix("UV_").map(normalise_key);
    key.is_some_and(|key| INDEX_KEYS.contains(&key.as_str()))
        || variable.starts_with("UV_INDEX_")
        || variable == CLIENT_CERTIFICATE
}

/// Returns the text of a `uv.toml` that has only the user's [`INDEX_KEYS`].
fn merged_config(user: &UserContext) -> Result<String, StoreError> {
    let files = match user.variable("UV_CONFIG_FILE") {
        Some(only) => vec![PathBuf::from(only)],
        None => vec!["/etc/uv/uv.toml".into(), config_home(user).join("uv/uv.toml")],
    };
    let mut merged = DocumentMut::new();
    for path in files {
        let document = read_toml(&path)?;
        if let Some(pip_table) = document.get("pip").and_then(Item::as_table_like) {
            copy_index_keys(pip_table, &mut merged);
        }
        copy_index_keys(document.as_table(), &mut merged);
    }
    Ok(merged.to_string())
}

fn read_toml(path: &Path) -> Result<DocumentMut, StoreError> {
    read_text_or_empty(path)?
        .parse::<DocumentMut>()
        .map_err(|error| StoreError::invalid(path)(Problem::new(error.message())))
}

fn copy_index_keys(from: &dyn TableLike, to: &mut DocumentMut) {
    for (key, item) in from.iter() {
        if INDEX_KEYS.contains(&key) {
            to.insert(key, item.clone());
        }
    }
}
