//! What differs from one client to the next.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_launch::UserContext;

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

use Client::*;

impl Client {
    pub const ALL: [Self; 10] =
        [ClaudeCode, ClaudeDesktop, Cursor, Vscode, Windsurf, Devin, Zed, Codex, Gemini, Opencode];

    pub fn name(self) -> &'static str {
        match self {
            ClaudeCode => "claude-code",
            ClaudeDesktop => "claude-desktop",
            Cursor => "cursor",
            Vscode => "vscode",
            Windsurf => "windsurf",
            Devin => "devin",
            Zed => "zed",
            Codex => "codex",
            Gemini => "gemini",
            Opencode => "opencode",
        }
    }

    pub fn named(typed: &str) -> Option<Self> {
        let bare = |name: &str| name.to_lowercase().replace([' ', '-', '_'], "");
        match bare(typed).as_str() {
            "geminicli" => Some(Gemini),
            "devindesktop" => Some(Devin),
            "code" => Some(Vscode),
            typed => Self::ALL.into_iter().find(|client| bare(client.name()) == typed),
        }
    }

    /// Windsurf became Devin, and its users know it by either name.
    pub fn is_kin_of(self, other: Self) -> bool {
        self == other || matches!((self, other), (Windsurf, Devin) | (Devin, Windsurf))
    }

    /// The one that a new entry goes in comes first.
    pub(crate) fn user_files(self, user: &UserContext) -> Vec<PathBuf> {
        let (home, named) =
            (&user.home, |name| user.variable(name).map(|path| user.directory.join(path)));
        let config = named("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
        let apps = if cfg!(target_os = "macos") {
            home.join("Library/Application Support")
        } else {
            config.clone()
        };
        match self {
            ClaudeCode => {
                vec![named("CLAUDE_CONFIG_DIR").as_ref().unwrap_or(home).join(".claude.json")]
            }
            ClaudeDesktop => vec![apps.join("Claude/claude_desktop_config.json")],
            Cursor => vec![home.join(".cursor/mcp.json")],
            Vscode => vec![
                apps.join("Code/User/mcp.json"),
                apps.join("Code/User/settings.json"),
                home.join(".copilot/mcp-config.json"),
            ],
            Windsurf => vec![home.join(".codeium/windsurf/mcp_config.json")],
            Devin => vec![config.join("devin/mcp_config.json")],
            Zed => vec![config.join("zed/settings.json")],
            Codex => {
                vec![named("CODEX_HOME").unwrap_or_else(|| home.join(".codex")).join("config.toml")]
            }
            Gemini => vec![home.join(".gemini/settings.json")],
            Opencode => ["json", "jsonc"]
                .map(|ending| config.join("opencode/opencode").with_extension(ending))
                .into(),
        }
    }

    /// From a project's root, the longer of two that end alike first.
    pub(crate) fn project_files(self) -> &'static [&'static str] {
        match self {
            ClaudeCode => &[".mcp.json"],
            ClaudeDesktop => &[],
            Cursor => &[".cursor/mcp.json"],
            Vscode => &[".vscode/mcp.json", ".vscode/settings.json"],
            Windsurf => &[".windsurf/mcp_config.json"],
            Devin => &[".devin/mcp_config.json"],
            Zed => &[".zed/settings.json"],
            Codex => &[".codex/config.toml"],
            Gemini => &[".gemini/settings.json"],
            Opencode => &[
                ".opencode/opencode.json",
                ".opencode/opencode.jsonc",
                "opencode.json",
                "opencode.jsonc",
            ],
        }
    }

    /// The keys under which it may list servers. A new list goes under the first.
    pub(crate) fn lists(self) -> &'static [&'static [&'static str]] {
        match self {
            Vscode => &[&["servers"], &["mcp", "servers"], &["mcpServers"]],
            Zed => &[&["context_servers"]],
            Codex => &[&["mcp_servers"]],
            Opencode => &[&["mcp"], &["mcp", "servers"]],
            _ => &[&["mcpServers"]],
        }
    }

    /// For a file in no known place.
    pub(crate) fn guess(path: &Path, document: &serde_json::Value) -> Self {
        let name =
            path.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace('_', "-");
        let fits =
            |client: &Self| client.lists().iter().any(|keys| document.get(keys[0]).is_some());
        let by_name =
            Self::ALL.into_iter().filter(fits).find(|client| name.contains(client.name()));
        let by_keys = || [ClaudeCode, Zed, Codex, Opencode, Vscode].into_iter().find(fits);
        let is_vscodes = document["inputs"].is_array() || document["mcp"]["inputs"].is_array();
        by_name.or(is_vscodes.then_some(Vscode)).or_else(by_keys).unwrap_or(ClaudeCode)
    }

    pub(crate) fn workspace_variable(self) -> Option<&'static str> {
        matches!(self, Cursor | Vscode).then_some("${workspaceFolder}")
    }

    /// Where to put what, so that its agent cannot run `stockade`. `None` if it has no shell.
    pub fn deny_rule(self) -> Option<(&'static str, &'static str)> {
        Some(match self {
            ClaudeCode => {
                ("~/.claude/settings.json", r#""permissions": { "deny": ["Bash(stockade:*)"] }"#)
            }
            ClaudeDesktop => return None,
            Cursor => {
                ("~/.cursor/cli-config.json", r#""permissions": { "deny": ["Shell(stockade)"] }"#)
            }
            Vscode => (
                "its settings, to be asked each time",
                r#""chat.tools.terminal.autoApprove": { "stockade": false }"#,
            ),
            Windsurf => (
                "its settings, to be asked each time",
                r#""windsurf.cascadeCommandsDenyList": ["stockade"]"#,
            ),
            Devin => {
                ("~/.config/devin/config.json", r#""permissions": { "deny": ["Exec(stockade)"] }"#)
            }
            Zed => (
                "its settings",
                r#""agent": { "tool_permissions": { "tools": { "terminal": { "always_deny": [{ "pattern": "\\bstockade\\b" }] } } } }"#,
            ),
            Codex => (
                "~/.codex/rules/default.rules",
                r#"prefix_rule(pattern = ["stockade"], decision = "forbidden")"#,
            ),
            Gemini => (
                "~/.gemini/settings.json",
                r#""tools": { "exclude": ["run_shell_command(stockade)"] }"#,
            ),
            Opencode => ("its config", r#""permission": { "bash": { "stockade *": "deny" } }"#),
        })
    }
}
