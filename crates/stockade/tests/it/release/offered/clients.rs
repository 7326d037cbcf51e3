//! `connect`, `import` and `disconnect`, and the names of the clients.

use serde_json::json;

use super::scenario::Scenario;

const CLIENTS: &[&str] = &[
    "claude-code",
    "claude-desktop",
    "codex",
    "cursor",
    "devin",
    "gemini",
    "opencode",
    "vscode",
    "windsurf",
    "zed",
];
const CLIENT_ALIASES: &[&str] = &["code", "devin-desktop", "gemini-cli", "vs-code"];

#[test]
fn nothing_is_gone_from_the_commands_for_clients() {
    let mut s = Scenario::new();
    for name in CLIENTS.iter().chain(CLIENT_ALIASES) {
        let connected = s.ok("connect", &format!("connect {name} --json")).json();
        s.note(format!("takes {name} for {} in {}", connected["client"], connected["file"]));
        s.ok("disconnect", &format!("disconnect {name} --json"));
    }

    let servers = json!({ "mcpServers": {
        "moves": { "command": "MOCK", "args": ["--bare"], "env": { "API_TOKEN": "made-up-7731" } },
        "stays": { "command": "MOCK", "disabled": true },
    } });
    s.w.write("~/.cursor/mcp.json", &servers.to_string());
    s.ok("import (a dry run)", "import --dry-run --json");
    s.ok("import", "import cursor -y --json");
    let entry = &s.w.read_json("~/.cursor/mcp.json")["mcpServers"]["moves"];
    s.note(format!("has the client run stockade with {}", entry["args"]));
    s.ok("disconnect (after an import)", "disconnect cursor --json");

    s.check_against_releases("clients");
}
