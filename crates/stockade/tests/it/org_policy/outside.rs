//! `forbid_outside_servers`.

use serde_json::{Value, json};
use stockade_testkit::World;

use crate::organisations::impose;
use crate::world;

const POLICY: &str = "[addons]\nforbid_outside_servers = true";

fn list(w: &World, file: &str, servers: Value) {
    w.write(file, &w.expand(&json!({ "mcpServers": servers }).to_string()));
}

/// The names that `policy org status` would flag, in order.
fn flagged(w: &World) -> Vec<String> {
    w.write("~/policy.toml", POLICY);
    let status = w.run("policy org status ~/policy.toml --json").ok().json();
    let servers = status["outside"].as_array().unwrap().iter();
    let mut names: Vec<_> =
        servers.map(|one| one["name"].as_str().unwrap_or("?").to_owned()).collect();
    names.sort();
    names
}

#[test]
fn doctor_fails_for_a_server_outside_only_under_the_key() {
    let w = world();
    list(&w, "~/.cursor/mcp.json", json!({ "stray": { "command": "MOCK" } }));
    w.run("doctor").ok().says("outside Stockade: stray");
    impose(&w, POLICY);
    w.run("doctor").exits(1).says("`stray` in ~/.cursor/mcp.json").says("the policy of acme");
    let report = w.run("doctor --json").exits(1).json();
    let fix = "run `stockade import ~/.cursor/mcp.json`, or delete the entry";
    assert_eq!((&report["ok"], &report["outside"][0]["fix"]), (&json!(false), &json!(fix)));

    w.run("import ~/.cursor/mcp.json -y").ok();
    w.run("connect codex").ok();
    w.run("doctor").ok();
    w.write("~/.gemini/settings.json", "{ \"mcpServers\": ");
    w.run("doctor").exits(1).says("~/.gemini/settings.json may list servers");
}

#[test]
fn every_project_that_claude_code_lists_is_looked_at() {
    let w = world();
    let server = json!({ "command": "MOCK" });
    let projects = json!({ "~/other": { "mcpServers": { "local": server } }, "~/gone": {} });
    w.write("~/.claude.json", &w.expand(&json!({ "projects": projects }).to_string()));
    list(&w, "~/other/.cursor/mcp.json", json!({ "elsewhere": server }));
    list(&w, "~/project/.mcp.json", json!({ "here": server }));
    list(&w, "~/.mcp.json", json!({ "above": server }));
    assert_eq!(flagged(&w), ["above", "elsewhere", "here", "local"]);
}

#[test]
fn an_entry_is_off_only_by_a_switch_that_its_client_obeys() {
    let w = world();
    list(&w, "~/.cursor/mcp.json", json!({ "off": { "command": "MOCK", "disabled": true } }));
    list(&w, "~/project/.mcp.json", json!({ "ignored": { "command": "MOCK", "disabled": true } }));
    let off = "command = 'm'\nenabled = false";
    w.write(
        "~/.codex/config.toml",
        &format!("[mcp_servers.off]\n{off}\n[mcp_servers.revived]\n{off}"),
    );
    w.write("~/project/.codex/config.toml", "[mcp_servers.revived]\nenabled = true");
    assert_eq!(flagged(&w), ["ignored", "revived"]);
}

#[test]
fn an_entry_that_only_looks_like_stockade_is_outside() {
    let w = world();
    w.place_mock("~/bin/stockade");
    w.place_mock("~/bin/stockade-helper");
    let serving =
        |command: &str, env: Value| json!({ "command": command, "args": ["serve"], "env": env });
    let real = "[ROOT]/bin/stockade";
    let mut addressed = serving(real, json!({}));
    addressed["url"] = "https://example.org/mcp".into();
    let servers = json!({
        "real": serving(real, json!({ "XDG_CONFIG_HOME": "~/.config", "TOKEN": "a" })),
        "shared": serving("stockade", json!({})),
        "named": serving("~/bin/stockade", json!({})),
        "prefixed": serving("~/bin/stockade-helper", json!({})),
        "searched": serving("stockade", json!({ "PATH": "~/bin" })),
        "moved": serving(real, json!({ "STOCKADE_HOME": "~/other" })),
        "homed": serving(real, json!({ "HOME": "~/other" })),
        "loaded": serving(real, json!({ "LD_PRELOAD": "x" })),
        "addressed": addressed,
    });
    list(&w, "~/.cursor/mcp.json", servers);
    let outside = ["addressed", "homed", "loaded", "moved", "named", "prefixed", "searched"];
    assert_eq!(flagged(&w), outside);
}
