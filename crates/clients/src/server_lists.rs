//! Finds the objects in a client's document that list servers by name.
//!
//! Most clients need only their profile's `server_lists`. Claude Code also keeps a list for each
//! project, and opencode has two layouts that overlap.

use serde_json::Value;

use crate::entry::is_entry;
use crate::{Client, ConfigFile};

/// In opencode's older layout, the members of `mcp` are servers, and a server may be named
/// `servers`. In its newer layout, `mcp.servers` is the list, and its siblings are settings.
const OPENCODE_OLD_LIST: &[&str] = &["mcp"];
const OPENCODE_NEW_LIST: &[&str] = &["mcp", "servers"];

/// The lists that people copy from one client's file into another's.
const FOREIGN_KEYS: &[&str] = &["mcpServers", "servers"];
/// Every entry has one of these.
const SERVER_KEYS: &[&str] = &["command", "url", "serverUrl", "httpUrl"];

/// One place in a document where servers may be listed.
pub(crate) struct ServerList<'a> {
    /// The keys that lead from the document's root to the list.
    pub(crate) keys: Vec<&'a str>,
    /// The project that the document limits the list to, as the document writes its path.
    pub(crate) project: Option<&'a str>,
    client: Client,
    document: &'a Value,
}

/// Returns every place where a client may list servers, whether or not a list is there.
pub(crate) fn all(client: Client, document: &Value) -> Vec<ServerList<'_>> {
    let mut lists = Vec::new();
    for keys in client.profile().server_lists {
        lists.push(ServerList { keys: keys.to_vec(), project: None, client, document });
    }
    if client == Client::ClaudeCode
        && let Some(projects) = document["projects"].as_object()
    {
        for folder in projects.keys() {
            let keys = vec!["projects", folder, "mcpServers"];
            lists.push(ServerList { keys, project: Some(folder), client, document });
        }
    }
    if lists.iter().all(|list| document.get(list.keys[0]).is_none()) {
        lists.extend(unusual_list(client, document));
    }
    lists
}

/// Finds the servers of a document that has none of its client's lists. They may be at its root, as
/// in a Claude Code plugin's `.mcp.json`, or under another client's key.
fn unusual_list(client: Client, document: &Value) -> Option<ServerList<'_>> {
    let holds_servers = |value: &Value| {
        let is_server = |member: &Value| SERVER_KEYS.iter().any(|key| member.get(key).is_some());
        let members = value.as_object().into_iter().flatten();
        let mut members = members.filter(|(key, _)| !key.starts_with('$')).peekable();
        members.peek().is_some() && members.all(|(_, member)| is_server(member))
    };
    let keys = match FOREIGN_KEYS.iter().find(|key| holds_servers(&document[key])) {
        Some(key) => vec![*key],
        None if holds_servers(document) => Vec::new(),
        None => return None,
    };
    Some(ServerList { keys, project: None, client, document })
}

/// Whether the keys lead to a list that only other clients read.
pub(crate) fn is_foreign(client: Client, keys: &[impl AsRef<str>]) -> bool {
    let [key] = keys else { return false };
    !client.profile().server_lists.contains(&&[key.as_ref()][..])
}

/// Returns the keys of the list that a new entry goes in.
pub(crate) fn for_new_entry(file: &ConfigFile, document: &Value) -> &'static [&'static str] {
    let client = file.client;
    // A new list would hide the servers that are at the root.
    if all(client, document).iter().any(|list| list.keys.is_empty()) {
        return &[];
    }
    if client == Client::Vscode && file.path.ends_with("settings.json") {
        return &["mcp", "servers"];
    }
    if client == Client::Vscode && file.path.ends_with("mcp-config.json") {
        return &["mcpServers"];
    }
    if client == Client::Opencode {
        return if has_new_opencode_list(document) { OPENCODE_NEW_LIST } else { OPENCODE_OLD_LIST };
    }
    let lists = client.profile().server_lists;
    let existing = lists.iter().find(|keys| value_at(document, keys).is_object());
    existing.unwrap_or(&lists[0])
}

impl<'a> ServerList<'a> {
    /// Returns each entry with its name. `None` if something other than an object is at the keys.
    pub(crate) fn entries(&self) -> Option<Vec<(&'a String, &'a Value)>> {
        match value_at(self.document, &self.keys) {
            Value::Null => Some(Vec::new()),
            Value::Object(members) => {
                Some(members.iter().filter(|(_, member)| self.is_server(member)).collect())
            }
            _ => None,
        }
    }

    fn is_server(&self, member: &Value) -> bool {
        if self.keys.is_empty() {
            return member.is_object();
        }
        if self.client != Client::Opencode {
            return true;
        }
        let is_new_layout = has_new_opencode_list(self.document);
        if self.keys == OPENCODE_NEW_LIST {
            is_new_layout
        } else {
            !is_new_layout || is_entry(member)
        }
    }

    /// Whether a setting outside the entry turns a server off, as in Gemini CLI and Claude Code.
    pub(crate) fn excludes(&self, name: &str) -> bool {
        let has_name = |names: &Value| {
            names.as_array().is_some_and(|names| names.iter().any(|listed| listed == name))
        };
        let parent = value_at(self.document, &self.keys[..self.keys.len().saturating_sub(1)]);
        let allowed = &self.document["mcp"]["allowed"];
        is_foreign(self.client, &self.keys)
            || has_name(&parent["disabledMcpServers"])
            || has_name(&self.document["mcp"]["excluded"])
            || (allowed.is_array() && !has_name(allowed))
    }
}

fn has_new_opencode_list(document: &Value) -> bool {
    let list = value_at(document, OPENCODE_NEW_LIST);
    list.is_object() && !is_entry(list)
}

/// Follows the keys. The result is null if a key is missing.
fn value_at<'a>(document: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(document, |value, key| &value[key])
}
