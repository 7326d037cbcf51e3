//! What differs from one client to the next. Each client has one [`Profile`] here.

use std::path::PathBuf;

use stockade_launch::UserContext;

pub(crate) struct Profile {
    /// The name on the command line.
    pub(crate) name: &'static str,
    /// Further names that a user may type, in lower case and without separators.
    pub(crate) aliases: &'static [&'static str],
    /// Lists the user's own config files. A new entry goes in the first file.
    pub(crate) user_files: fn(&UserContext) -> Vec<PathBuf>,
    /// The config files of a project, relative to its root. If one path ends in another path, the
    /// longer path comes first.
    pub(crate) project_files: &'static [&'static str],
    /// The key paths of the objects that list servers. A new list is made at the first path.
    pub(crate) server_lists: &'static [&'static [&'static str]],
    pub(crate) entry_format: EntryFormat,
    pub placeholders: PlaceholderSyntax,
    /// Whether the client starts its servers in a project's folder.
    pub(crate) has_workspace: bool,
    /// The placeholder that the client replaces with the open project's folder.
    pub(crate) workspace_placeholder: Option<&'static str>,
    /// `None` for a client whose agent cannot run commands.
    pub(crate) deny_rule: Option<DenyRule>,
}

/// How a client's entry names a local command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EntryFormat {
    /// `command`, `args` and `env`.
    Plain,
    /// Like [`Self::Plain`], and a new entry also gets `"type": "stdio"`.
    Typed,
    /// `"type": "local"`, the program and its arguments in one `command` array, and `environment`.
    CommandArray,
}

/// The placeholders that a client fills in before it starts a server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PlaceholderSyntax {
    None,
    /// `${NAME}` and `${NAME:-default}`.
    Shell,
    /// Like [`Self::Shell`], and also `$NAME`.
    ShellWithBareNames,
    /// VS Code's `${env:NAME}`, `${workspaceFolder}`, `${input:ID}` and so on, and `${file:PATH}`.
    Editor,
    /// `{env:NAME}` and `{file:PATH}`.
    Braces,
}

/// The setting that keeps a client's agent from running `stockade`.
#[derive(Clone, Copy)]
pub struct DenyRule {
    /// Where the user puts the setting. The text follows "Add this to".
    pub place: &'static str,
    pub setting: &'static str,
}

/// The values that most clients share.
const COMMON: Profile = Profile {
    name: "",
    aliases: &[],
    user_files: |_| Vec::new(),
    project_files: &[],
    server_lists: &[&["mcpServers"]],
    entry_format: EntryFormat::Plain,
    placeholders: PlaceholderSyntax::None,
    has_workspace: true,
    workspace_placeholder: None,
    deny_rule: None,
};

pub(crate) const CLAUDE_CODE: Profile = Profile {
    name: "claude-code",
    user_files: |user| {
        let folder = folder_in(user, "CLAUDE_CONFIG_DIR").unwrap_or_else(|| user.home.clone());
        vec![folder.join(".claude.json")]
    },
    project_files: &[".mcp.json"],
    placeholders: PlaceholderSyntax::Shell,
    deny_rule: Some(DenyRule {
        place: "~/.claude/settings.json",
        setting: r#""permissions": { "deny": ["Bash(stockade:*)"] }"#,
    }),
    ..COMMON
};

pub(crate) const CLAUDE_DESKTOP: Profile = Profile {
    name: "claude-desktop",
    user_files: |user| vec![application_config(user).join("Claude/claude_desktop_config.json")],
    has_workspace: false,
    ..COMMON
};

pub(crate) const CURSOR: Profile = Profile {
    name: "cursor",
    user_files: |user| vec![user.home.join(".cursor/mcp.json")],
    project_files: &[".cursor/mcp.json"],
    placeholders: PlaceholderSyntax::Editor,
    workspace_placeholder: Some("${workspaceFolder}"),
    deny_rule: Some(DenyRule {
        place: "~/.cursor/cli-config.json",
        setting: r#""permissions": { "deny": ["Shell(stockade)"] }"#,
    }),
    ..COMMON
};

pub(crate) const VSCODE: Profile = Profile {
    name: "vscode",
    aliases: &["code"],
    user_files: |user| {
        vec![
            application_config(user).join("Code/User/mcp.json"),
            application_config(user).join("Code/User/settings.json"),
            user.home.join(".copilot/mcp-config.json"),
        ]
    },
    project_files: &[".vscode/mcp.json", ".vscode/settings.json"],
    server_lists: &[&["servers"], &["mcp", "servers"], &["mcpServers"]],
    entry_format: EntryFormat::Typed,
    placeholders: PlaceholderSyntax::Editor,
    workspace_placeholder: Some("${workspaceFolder}"),
    deny_rule: Some(DenyRule {
        place: "its settings, to be asked each time",
        setting: r#""chat.tools.terminal.autoApprove": { "stockade": false }"#,
    }),
    ..COMMON
};

pub(crate) const WINDSURF: Profile = Profile {
    name: "windsurf",
    user_files: |user| vec![user.home.join(".codeium/windsurf/mcp_config.json")],
    project_files: &[".windsurf/mcp_config.json"],
    placeholders: PlaceholderSyntax::Editor,
    deny_rule: Some(DenyRule {
        place: "its settings, to be asked each time",
        setting: r#""windsurf.cascadeCommandsDenyList": ["stockade"]"#,
    }),
    ..COMMON
};

pub(crate) const DEVIN: Profile = Profile {
    name: "devin",
    aliases: &["devindesktop"],
    user_files: |user| vec![xdg_config(user).join("devin/mcp_config.json")],
    project_files: &[".devin/mcp_config.json"],
    placeholders: PlaceholderSyntax::Editor,
    deny_rule: Some(DenyRule {
        place: "~/.config/devin/config.json",
        setting: r#""permissions": { "deny": ["Exec(stockade)"] }"#,
    }),
    ..COMMON
};

pub(crate) const ZED: Profile = Profile {
    name: "zed",
    user_files: |user| vec![xdg_config(user).join("zed/settings.json")],
    project_files: &[".zed/settings.json"],
    server_lists: &[&["context_servers"]],
    deny_rule: Some(DenyRule {
        place: "its settings",
        setting: r#""agent": { "tool_permissions": { "tools": { "terminal": { "always_deny": [{ "pattern": "\\bstockade\\b" }] } } } }"#,
    }),
    ..COMMON
};

pub(crate) const CODEX: Profile = Profile {
    name: "codex",
    user_files: |user| {
        let folder = folder_in(user, "CODEX_HOME").unwrap_or_else(|| user.home.join(".codex"));
        vec![folder.join("config.toml")]
    },
    project_files: &[".codex/config.toml"],
    server_lists: &[&["mcp_servers"]],
    deny_rule: Some(DenyRule {
        place: "~/.codex/rules/default.rules",
        setting: r#"prefix_rule(pattern = ["stockade"], decision = "forbidden")"#,
    }),
    ..COMMON
};

pub(crate) const GEMINI: Profile = Profile {
    name: "gemini",
    aliases: &["geminicli"],
    user_files: |user| vec![user.home.join(".gemini/settings.json")],
    project_files: &[".gemini/settings.json"],
    placeholders: PlaceholderSyntax::ShellWithBareNames,
    deny_rule: Some(DenyRule {
        place: "~/.gemini/settings.json",
        setting: r#""tools": { "exclude": ["run_shell_command(stockade)"] }"#,
    }),
    ..COMMON
};

pub(crate) const OPENCODE: Profile = Profile {
    name: "opencode",
    user_files: |user| {
        let folder = xdg_config(user).join("opencode");
        vec![folder.join("opencode.json"), folder.join("opencode.jsonc")]
    },
    project_files: &[
        ".opencode/opencode.json",
        ".opencode/opencode.jsonc",
        "opencode.json",
        "opencode.jsonc",
    ],
    server_lists: &[&["mcp"], &["mcp", "servers"]],
    entry_format: EntryFormat::CommandArray,
    placeholders: PlaceholderSyntax::Braces,
    deny_rule: Some(DenyRule {
        place: "its config",
        setting: r#""permission": { "bash": { "stockade *": "deny" } }"#,
    }),
    ..COMMON
};

/// Returns the folder that a variable names, if the variable is set.
fn folder_in(user: &UserContext, variable: &str) -> Option<PathBuf> {
    Some(user.directory.join(user.variable(variable)?))
}

fn xdg_config(user: &UserContext) -> PathBuf {
    folder_in(user, "XDG_CONFIG_HOME").unwrap_or_else(|| user.home.join(".config"))
}

/// Returns the folder in which this system's desktop applications keep their settings.
fn application_config(user: &UserContext) -> PathBuf {
    if cfg!(target_os = "macos") {
        user.home.join("Library/Application Support")
    } else {
        xdg_config(user)
    }
}
