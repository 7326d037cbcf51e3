//! What five open sessions of a client cost while nobody uses their imported servers.

use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_testkit::{Client, World, children_of};

use super::measure::memory_kib;
use super::setup::Setup;
use super::table::{Row, Table};
use crate::system::{registry_settings, require};

const SESSIONS: usize = 5;
const MAX_KIB: u64 = 40 * 1024;
const CLIENT_FILE: &str = "~/.claude.json";
/// Long enough for a server to appear, if a message has asked for one.
pub(super) const SETTLING_TIME: Duration = Duration::from_secs(2);

pub(super) fn run(setup: &Setup, table: &mut Table) {
    require("npm", &["npm", "--version"]);
    let w = import_six_servers(setup);
    let entries = w.read_json(CLIENT_FILE)["mcpServers"].take();
    let entries: Vec<_> = entries.as_object().unwrap().values().collect();
    let mut gateways = Vec::new();
    for _ in 0..SESSIONS {
        gateways.extend(entries.iter().map(|entry| open_as_claude_code(&w, entry)));
    }

    thread::sleep(SETTLING_TIME);
    let proportional: u64 = gateways.iter().map(|one| memory_kib(one.pid(), "Pss:")).sum();
    let private: u64 = gateways.iter().map(|one| memory_kib(one.pid(), "Private_Dirty:")).sum();
    let servers: usize = gateways.iter().map(|one| children_of(one.pid()).len()).sum();
    table.print(Row {
        measure: "Five idle sessions, six imported addons each",
        stockade: &format!(
            "{:.1} MiB PSS ({:.1} private), {servers} servers",
            proportional as f64 / 1024.0,
            private as f64 / 1024.0
        ),
        target: "≤ 40 MiB, none",
        is_missed: proportional > MAX_KIB || servers > 0,
        ..Row::default()
    });
}

fn import_six_servers(setup: &Setup) -> World {
    let mut w = setup.fresh_world();
    w.env.extend(registry_settings());
    w.env.extend(std::env::var("PATH").map(|path| ("PATH".to_owned(), path)));
    let from_npm = |name: &str| json!({ "command": "npx", "args": ["-y", format!("@modelcontextprotocol/server-{name}")] });
    let from_pypi =
        |name: &str| json!({ "command": "uvx", "args": [format!("mcp-server-{name}")] });
    let servers = json!({
        "everything": from_npm("everything"),
        "memory": from_npm("memory"),
        "filesystem": from_npm("filesystem"),
        "thinking": from_npm("sequential-thinking"),
        "time": from_pypi("time"),
        "fetch": from_pypi("fetch"),
    });
    w.write(CLIENT_FILE, &json!({ "mcpServers": servers }).to_string());
    w.run("import claude-code -y").ok().says("Moved 6 servers");
    w
}

/// Starts an entry of the client's file, and sends what Claude Code 2.1 sends before its first turn.
fn open_as_claude_code(w: &World, entry: &Value) -> Client {
    let mut command = w.command(entry["command"].as_str().unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    let mut client = Client::start(command);
    let capabilities =
        json!({ "roots": { "listChanged": true }, "elicitation": { "form": {}, "url": {} } });
    let offered = client.greet("2026-07-28", capabilities)["result"]["capabilities"].take();

    let changes = json!({ "toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true });
    client.start_request("listen", "subscriptions/listen", json!({ "notifications": changes }));
    client.request("server/discover", json!({}));
    for list in
        ["prompts", "resources", "tools"].into_iter().filter(|list| offered[list].is_object())
    {
        let listed = client.request(&format!("{list}/list"), json!({}));
        assert!(listed["result"][list].is_array(), "{listed}");
    }
    assert!(!client.tool_names().is_empty());
    client
}
