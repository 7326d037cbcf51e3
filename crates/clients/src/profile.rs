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
    /// Whether that placeholder keeps a server of the user's own file from starting, in a window
    /// that has no folder or several.
    pub(crate) placeholder_needs_project: bool,
    pub(crate) inheritance: Inheritance,
    /// Whether the client merges, key by key, the entries that have one name in several files.
    pub(crate) merges_entries: bool,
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

/// Which of the user's variables a client's servers inherit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Inheritance {
    All,
    /// A few such as HOME and PATH, and those that the entry's `env_vars` lists.
    Listed,
    /// All but those that look secret. An entry gets such a variable by referring to it.
    NoSecrets,
    /// A few such as HOME and PATH. An entry has no way to refer to another.
    Few,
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
    placeholder_needs_project: false,
    inheritance: Inheritance::All,
    merges_entries: false,
};

pub(crate) const CLAUDE_CODE: Profile = Profile {
    name: "claude-code",
    user_files: |user| {
        let folder = folder_in(user, "CLAUDE_CONFIG_DIR").unwrap_or_else(|| user.home.clone());
        vec![folder.join(".claude.json")]
    },
    project_files: &[".mcp.json"],
    placeholders: PlaceholderSyntax::Shell,
    ..COMMON
};

pub(crate) const CLAUDE_DESKTOP: Profile = Profile {
    name: "claude-desktop",
    user_files: |user| vec![application_config(user).join("Claude/claude_desktop_config.json")],
    has_workspace: false,
    inheritance: Inheritance::Few,
    ..COMMON
};

pub(crate) const CURSOR: Profile = Profile {
    name: "cursor",
    user_files: |user| vec![user.home.join(".cursor/mcp.json")],
    project_files: &[".cursor/mcp.json"],
    placeholders: PlaceholderSyntax::Editor,
    workspace_placeholder: Some("${workspaceFolder}"),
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
    placeholder_needs_project: true,
    placeholders: PlaceholderSyntax::Editor,
    workspace_placeholder: Some("${workspaceFolder}"),
    ..COMMON
};

pub(crate) const WINDSURF: Profile = Profile {
    name: "windsurf",
    user_files: |user| vec![user.home.join(".codeium/windsurf/mcp_config.json")],
    project_files: &[".windsurf/mcp_config.json"],
    placeholders: PlaceholderSyntax::Editor,
    ..COMMON
};

pub(crate) const DEVIN: Profile = Profile {
    name: "devin",
    aliases: &["devindesktop"],
    user_files: |user| vec![xdg_config(user).join("devin/mcp_config.json")],
    project_files: &[".devin/mcp_config.json"],
    placeholders: PlaceholderSyntax::Editor,
    ..COMMON
};

pub(crate) const ZED: Profile = Profile {
    name: "zed",
    user_files: |user| vec![xdg_config(user).join("zed/settings.json")],
    project_files: &[".zed/settings.json"],
    server_lists: &[&["context_servers"]],
    ..COMMON
};

pub(crate) const CODEX: Profile = Profile {
    name: "codex",
    user_files: |user| vec![codex_home(user).join("config.toml")],
    project_files: &[".codex/config.toml"],
    server_lists: &[&["mcp_servers"]],
    inheritance: Inheritance::Listed,
    merges_entries: true,
    ..COMMON
};

pub(crate) const GEMINI: Profile = Profile {
    name: "gemini",
    aliases: &["geminicli"],
    user_files: |user| vec![gemini_home(user).join("settings.json")],
    inheritance: Inheritance::NoSecrets,
    project_files: &[".gemini/settings.json"],
    placeholders: PlaceholderSyntax::ShellWithBareNames,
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
    merges_entries: true,
    ..COMMON
};

pub(crate) fn codex_home(user: &UserContext) -> PathBuf {
    folder_in(user, "CODEX_HOME").unwrap_or_else(|| user.home.join(".codex"))
}

pub(crate) fn gemini_home(user: &UserContext) -> PathBuf {
    folder_in(user, "GEMINI_CLI_HOME").unwrap_or_else(|| user.home.clone()).join(".gemini")
}

/// Returns the folder that a variable names, if the variable is set.
pub(crate) fn folder_in(user: &UserContext, variable: &str) -> Option<PathBuf> {
    Some(user.directory.join(user.variable(variable)?))
}

pub(crate) fn xdg_config(user: &UserContext) -> PathBuf {
    folder_in(user, "XDG_CONFIG_HOME").unwrap_or_else(|| user.home.join(".config"))
}

/// Returns the folder in which this system's desktop applications keep their settings.
pub(crate) fn application_config(user: &UserContext) -> PathBuf {
    if cfg!(target_os = "macos") {
        user.home.join("Library/Application Support")
    } else {
        xdg_config(user)
    }
}
