//! opencode's rule. A table of patterns replaces an action that another setting gives for the whole
//! shell, so a careless rule would allow commands that the user had denied.

use std::path::PathBuf;

use serde_json::{Map, Value, json};
use stockade_launch::UserContext;

use super::settings::Settings;
use crate::content::Content;
use crate::{Client, ConfigFile};

/// opencode would replace a leading `~/` in a pattern, and it keeps a command's quotes.
const PATTERNS: [&str; 4] = ["stockade *", "/*/stockade *", "~*/stockade *", "\"*/stockade\" *"];

/// Picks the file whose permissions for the shell count. Of two files, the later one wins.
pub(super) fn file(user: &UserContext) -> PathBuf {
    let documents = documents(user);
    for pointer in ["/permission/bash", "/permission", ""] {
        let has_setting = |(_, document): &&(PathBuf, Value)| document.pointer(pointer).is_some();
        if let Some((path, _)) = documents.iter().rfind(has_setting) {
            return path.clone();
        }
    }
    ConfigFile::for_new_entry(user, Client::Opencode).path
}

pub(super) fn settings(user: &UserContext) -> Settings {
    let documents = documents(user);
    let last_at = |pointer| documents.iter().rev().find_map(|(_, file)| file.pointer(pointer));
    let mut patterns = Map::new();
    // The older way to turn off the shell counts only while the shell has no permissions.
    if last_at("/tools/bash") == Some(&Value::Bool(false)) && last_at("/permission/bash").is_none()
    {
        patterns.insert("*".to_owned(), "deny".into());
    }
    for pattern in PATTERNS {
        patterns.insert(pattern.to_owned(), "deny".into());
    }
    Settings::new(json!({ "permission": { "bash": patterns } })).where_last_match_wins()
}

/// Reads those of the user's files that exist and can be parsed.
fn documents(user: &UserContext) -> Vec<(PathBuf, Value)> {
    let paths = (Client::Opencode.profile().user_files)(user);
    let read = |path: PathBuf| Content::read(&path).ok().map(|content| (path, content.document));
    paths.into_iter().filter(|path| path.exists()).filter_map(read).collect()
}
