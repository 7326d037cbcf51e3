//! The MCP clients that Stockade knows.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::profile::{self, Profile};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Client {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    Vscode,
    Windsurf,
    Devin,
    Zed,
    Codex,
    Gemini,
    Opencode,
}

impl Client {
    pub const ALL: [Self; 10] = [
        Self::ClaudeCode,
        Self::ClaudeDesktop,
        Self::Cursor,
        Self::Vscode,
        Self::Windsurf,
        Self::Devin,
        Self::Zed,
        Self::Codex,
        Self::Gemini,
        Self::Opencode,
    ];

    pub(crate) fn profile(self) -> &'static Profile {
        match self {
            Self::ClaudeCode => &profile::CLAUDE_CODE,
            Self::ClaudeDesktop => &profile::CLAUDE_DESKTOP,
            Self::Cursor => &profile::CURSOR,
            Self::Vscode => &profile::VSCODE,
            Self::Windsurf => &profile::WINDSURF,
            Self::Devin => &profile::DEVIN,
            Self::Zed => &profile::ZED,
            Self::Codex => &profile::CODEX,
            Self::Gemini => &profile::GEMINI,
            Self::Opencode => &profile::OPENCODE,
        }
    }

    pub fn name(self) -> &'static str {
        self.profile().name
    }

    /// Finds a client by its name or an alias, whatever the case and the separators.
    pub fn named(typed: &str) -> Option<Self> {
        let normalise = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
        let typed = normalise(typed);
        Self::ALL.into_iter().find(|client| {
            normalise(client.name()) == typed || client.profile().aliases.contains(&typed.as_str())
        })
    }

    /// Whether the two clients are one product. Windsurf became Devin, and its users know it by
    /// either name.
    pub fn is_same_product_as(self, other: Self) -> bool {
        let was_renamed = |client| matches!(client, Self::Windsurf | Self::Devin);
        self == other || (was_renamed(self) && was_renamed(other))
    }

    /// Guesses the client of a file that is in no known place, from the file's name and keys.
    pub(crate) fn guess(path: &Path, document: &Value) -> Self {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let file_name = file_name.to_lowercase().replace('_', "-");
        for client in Self::ALL {
            if file_name.contains(client.name()) && client.has_key_in(document) {
                return client;
            }
        }
        if document["inputs"].is_array() || document["mcp"]["inputs"].is_array() {
            return Self::Vscode;
        }
        // Each of these has a key that the clients before it lack.
        let distinct = [Self::ClaudeCode, Self::Zed, Self::Codex, Self::Opencode, Self::Vscode];
        distinct.into_iter().find(|client| client.has_key_in(document)).unwrap_or(Self::ClaudeCode)
    }

    /// Whether a document has the top-level key of one of this client's lists of servers.
    fn has_key_in(self, document: &Value) -> bool {
        self.profile().server_lists.iter().any(|keys| document.get(keys[0]).is_some())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Edit records hold the serialised name, and the command line takes the profile's name.
    #[test]
    fn each_client_has_one_name() {
        for client in Client::ALL {
            assert_eq!(serde_json::json!(client), client.name());
            assert_eq!(Client::named(client.name()), Some(client));
        }
    }
}
