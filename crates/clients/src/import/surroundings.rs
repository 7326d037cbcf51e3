//! How each client starts a local server: in which folder, and with which variables.

use crate::Client;
use crate::variables::gemini_reference;

/// Variables that tell a program where and for whom it runs, and hold no secret.
const COMMON_VARIABLES: &[&str] = &["PWD", "TZ", "USER", "LOGNAME"];
pub(super) const CLAUDE_PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";

impl Client {
    /// Whether the client starts its servers in the folder that it was itself started in, which may
    /// be below a project's root or in another worktree.
    pub(crate) fn starts_servers_in_own_folder(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini | Self::Opencode)
    }

    /// The variables that the client itself sets for each server.
    pub(super) fn own_variables(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[
                CLAUDE_PROJECT_DIR,
                "CLAUDECODE",
                "CLAUDE_CODE_ENTRYPOINT",
                "CLAUDE_CODE_SESSION_ID",
                "AI_AGENT",
            ],
            Self::Cursor => &["WORKSPACE_FOLDER_PATHS"],
            Self::Gemini => &["GEMINI_CLI"],
            Self::Opencode => &["OPENCODE", "AGENT"],
            _ => &[],
        }
    }

    /// For a client that may fill in a variable which it does not hand on to its servers, the value
    /// with which an entry passes that variable on.
    pub(super) fn reference_to_pass_on(self, name: &str) -> Option<String> {
        match self {
            Self::Gemini => Some(gemini_reference(name)),
            Self::Cursor | Self::Windsurf | Self::Devin => Some(format!("${{env:{name}}}")),
            _ => None,
        }
    }
}

/// Lists the variables that every local server of these clients is granted.
pub(super) fn usual_variables(clients: impl Iterator<Item = Client>) -> Vec<String> {
    let own = clients.flat_map(Client::own_variables);
    COMMON_VARIABLES.iter().chain(own).map(ToString::to_string).collect()
}

/// Whether a variable is one that servers get without their entry naming it.
pub fn is_usual_variable(name: &str) -> bool {
    usual_variables(Client::ALL.into_iter()).iter().any(|usual| usual == name)
}
