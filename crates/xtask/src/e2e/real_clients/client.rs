//! How each real client is installed, set up and started.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;
use stockade_testkit::World;

use super::model::Call;
use crate::system::{repository, succeed, tools};

const PACKAGES: [&str; 4] = [
    "@anthropic-ai/claude-code@2.1.358",
    "@openai/codex@0.177.3",
    "@google/gemini-cli@0.72.0",
    "opencode-ai@1.19.5",
];

/// The folders of the clients' programs and of the Node that they need, as a part of PATH. The
/// clients take over a gigabyte, so they are kept under `target`.
pub(super) static PROGRAMS: LazyLock<String> = LazyLock::new(|| {
    let folder = repository().join("target/real-clients");
    let node = tools().display().to_string();
    std::fs::create_dir_all(&folder).unwrap();
    let mut npm = Command::new("npm");
    npm.args(["install", "--prefix=.", "--no-audit"]).args(PACKAGES).current_dir(&folder);
    succeed(npm.env("PATH", format!("{node}:{}", std::env::var("PATH").unwrap())));
    format!("{}:{node}", folder.join("node_modules/.bin").display())
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum RealClient {
    ClaudeCode,
    Codex,
    Gemini,
    Opencode,
}

impl RealClient {
    pub(crate) const ALL: [Self; 4] = [Self::ClaudeCode, Self::Codex, Self::Gemini, Self::Opencode];

    /// The name on Stockade's command line.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
        }
    }

    pub(super) fn program(self) -> &'static str {
        if self == Self::ClaudeCode { "claude" } else { self.name() }
    }

    pub(super) fn user_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => "~/.claude.json",
            Self::Codex => "~/.codex/config.toml",
            Self::Gemini => "~/.gemini/settings.json",
            Self::Opencode => "~/.config/opencode/opencode.json",
        }
    }

    pub(super) fn project_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => "~/project/.mcp.json",
            Self::Codex => "~/project/.codex/config.toml",
            Self::Gemini => "~/project/.gemini/settings.json",
            Self::Opencode => "~/project/opencode.json",
        }
    }

    /// The arguments for one conversation in which the client asks nothing.
    pub(super) fn session_arguments(self) -> &'static str {
        match self {
            Self::ClaudeCode => "-p go --permission-mode default",
            Self::Codex => "exec --skip-git-repo-check --sandbox danger-full-access go",
            Self::Gemini => "--yolo --model gemini-2.5-flash -p go",
            Self::Opencode => "run go",
        }
    }

    pub(super) fn shell(self, command: &str) -> Call {
        let (tool, arguments) = match self {
            Self::ClaudeCode => ("Bash", json!({ "command": command })),
            // A login shell would reset PATH.
            Self::Codex => ("exec_command", json!({ "cmd": command, "login": false })),
            Self::Gemini => ("run_shell_command", json!({ "command": command })),
            Self::Opencode => ("bash", json!({ "command": command, "description": "A command" })),
        };
        Call { server: "", tool, arguments }
    }

    /// Points the client at the model, and has it trust the project and allow every tool.
    pub(super) fn set_up(self, w: &mut World, model_url: &str) {
        let project = w.expand("~/project");
        let config = match self {
            Self::ClaudeCode => {
                w.set_env("ANTHROPIC_BASE_URL", model_url);
                w.set_env("ANTHROPIC_API_KEY", "dummy");
                w.set_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1");
                w.set_env("ENABLE_TOOL_SEARCH", "false");
                let servers = ["stockade", "personal", "shared", "distant"];
                let mut allow = servers.map(|name| format!("mcp__{name}")).to_vec();
                allow.push("Bash".to_owned());
                let settings = json!({ "enableAllProjectMcpServers": true, "permissions": { "allow": allow } });
                w.write("~/.claude/settings.json", &format!("{settings:#}"));
                let projects = json!({ project: { "hasTrustDialogAccepted": true } });
                format!("{:#}", json!({ "hasCompletedOnboarding": true, "projects": projects }))
            }
            Self::Codex => format!(
                "model = 'mock'\nmodel_provider = 'mock'\n\n\
                 [model_providers.mock]\nname = 'mock'\nbase_url = '{model_url}/v1'\n\n\
                 [projects.'{project}']\ntrust_level = 'trusted'\n"
            ),
            Self::Gemini => {
                w.set_env("GOOGLE_GEMINI_BASE_URL", model_url);
                w.set_env("GEMINI_API_KEY", "dummy");
                let trusted = json!({ project: "TRUST_FOLDER" });
                w.write("~/.gemini/trustedFolders.json", &trusted.to_string());
                let settings = json!({
                    "security": { "auth": { "selectedType": "gemini-api-key" } },
                    "privacy": { "usageStatisticsEnabled": false },
                });
                format!("{settings:#}")
            }
            Self::Opencode => {
                w.set_env("OPENCODE_DISABLE_MODELS_FETCH", "1");
                // It would otherwise wait for a registry, to install its package for plugins.
                w.set_env("npm_config_offline", "true");
                let options = json!({ "baseURL": format!("{model_url}/v1"), "apiKey": "dummy" });
                let config = json!({
                    "model": "anthropic/mock",
                    "provider": { "anthropic": { "options": options, "models": { "mock": {} } } },
                    "permission": { "bash": "allow" },
                });
                format!("{config:#}")
            }
        };
        w.write(self.user_file(), &config);
    }
}
