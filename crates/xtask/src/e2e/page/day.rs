//! A scripted working day. Mock servers stand in for the addons, real gateways write the records,
//! and those are then spread over the hours.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use stockade_testkit::{Client, World, eventually};

use super::{CONFIG, log, start_client};

/// Each addon's name, its tools, and the rest of its entry.
const ADDONS: [(&str, &str, &str); 9] = [
    (
        "files",
        "read_file edit_file search_files",
        "capabilities = { filesystem = 'read_write', write = ['~/code'], read = ['~/Documents/specs'] }",
    ),
    (
        "git",
        "git_diff git_status git_commit",
        "capabilities = { filesystem = 'read_write', write = ['~/code'], read = [] }",
    ),
    (
        "github",
        "get_issue list_pull_requests create_pull_request",
        "secrets = ['GITHUB_TOKEN@api.github.com']\ncapabilities = { read = [], network = 'full', hosts = ['api.github.com'] }",
    ),
    (
        "postgres",
        "query drop_table",
        "secrets = ['DATABASE_URL']\ncapabilities = { read = [], network = 'full', hosts = ['localhost:5432'] }",
    ),
    ("fetch", "fetch", "capabilities = { read = [], network = 'full', hosts = ['public'] }"),
    (
        "playwright",
        "browser_click browser_snapshot",
        "capabilities = { read = [], network = 'full', hosts = ['localhost:3000'] }",
    ),
    ("memory", "search_nodes", "capabilities = { read = [] }"),
    ("time", "get_current_time", "capabilities = { read = [] }"),
    (
        "slack",
        "post_message",
        "enabled = false\ncapabilities = { read = [], network = 'full', hosts = ['slack.com'] }",
    ),
];
const CODING: &[&str] = &[
    "files__read_file",
    "files__edit_file",
    "git__git_diff",
    "files__search_files",
    "github__get_issue",
    "files__read_file",
    "git__git_status",
    "memory__search_nodes",
    "github__list_pull_requests",
];
const TESTING: &[&str] = &[
    "playwright__browser_click",
    "playwright__browser_snapshot",
    "postgres__query",
    "files__read_file",
    "postgres__query",
];

/// A session of the day. `minutes_ago` has its start and its end.
struct Sitting {
    client: &'static str,
    folder: &'static str,
    minutes_ago: (u64, u64),
    calls: usize,
    tools: &'static [&'static str],
    ending: fn(&World, &mut Client),
}

const SITTINGS: [Sitting; 5] = [
    Sitting {
        client: "claude-code",
        folder: "~/code/shop",
        minutes_ago: (800, 600),
        calls: 420,
        tools: CODING,
        ending: meet_denials,
    },
    Sitting {
        client: "cursor",
        folder: "~/code/website",
        minutes_ago: (660, 520),
        calls: 190,
        tools: TESTING,
        ending: drop_tables,
    },
    Sitting {
        client: "codex",
        folder: "~/code/billing",
        minutes_ago: (470, 290),
        calls: 380,
        tools: CODING,
        ending: reach_for_a_key,
    },
    Sitting {
        client: "claude-code",
        folder: "~/code/shop",
        minutes_ago: (300, 95),
        calls: 310,
        tools: TESTING,
        ending: follow_a_page,
    },
    Sitting {
        client: "gemini-cli",
        folder: "~/code/docs",
        minutes_ago: (150, 2),
        calls: 240,
        tools: CODING,
        ending: |_, _| {},
    },
];

/// The name of a time zone in which it is this hour now.
pub(super) fn zone_at_hour(hour: i64) -> String {
    let utc_hour = UNIX_EPOCH.elapsed().unwrap().as_secs() as i64 / 3600 % 24;
    let ahead = (hour - utc_hour + 12).rem_euclid(24) - 12;
    // These names have the opposite sign.
    format!("Etc/GMT{:+}", -ahead)
}

/// Plays the day, and returns the clients that are still connected. One has a call that waits.
pub(super) fn play(w: &World) -> [Client; 3] {
    install(w);
    let mut dated = Vec::new();
    for sitting in &SITTINGS {
        let before = read_log(w).len();
        let mut client = start_client(w, sitting.client, sitting.folder);
        work(&mut client, sitting.tools, sitting.calls);
        (sitting.ending)(w, &mut client);
        client.close();
        dated.extend(spread(read_log(w).split_off(before), sitting.minutes_ago));
    }
    dated.sort_by_key(|(time, _)| *time);
    log::replace(w, dated.into_iter());

    let mut coding = start_client(w, "claude-code", "~/code/shop");
    work(&mut coding, CODING, 9);
    let arguments = json!({ "schema": "public", "table": "orders_2025", "cascade": true });
    coding.start_call(1, "postgres__drop_table", arguments);
    let mut testing = start_client(w, "cursor", "~/code/website");
    work(&mut testing, TESTING, 5);
    let mut reviewing = start_client(w, "codex", "~/code/billing");
    work(&mut reviewing, CODING, 3);
    let for_ever = json!({ "like": "wait", "text": w.path("~/code/absent") });
    reviewing.start_call(1, "files__search_files", for_ever);
    [coding, testing, reviewing]
}

fn install(w: &World) {
    let mut config = "gateway.enabled = true\ntools.ask = ['drop_*']\n".to_owned();
    for (name, tools, rest) in ADDONS {
        let tools = tools.split(' ').map(|tool| format!("--tool={tool}"));
        let args = Value::from_iter(["--bare".to_owned()].into_iter().chain(tools));
        config += &format!(
            "[[gateway.servers]]\nname = '{name}'\ncommand = 'MOCK'\nargs = {args}\n{rest}\n"
        );
    }
    w.write(CONFIG, &config);
    for file in
        ["code/shop/.env", "Documents/specs/api.md", "Downloads/export.csv", ".aws/credentials"]
    {
        w.write(&format!("~/{file}"), "text");
    }
    w.run("addon list").ok().never_says("invalid");
    let plugin =
        "[plugin]\nname = 'word-count'\nversion = '1.0'\n[[tools]]\nname = 'count'\ncommand = 'wc'";
    w.write("~/word-count/plugin.toml", plugin);
    w.run("plugin add ~/word-count -y").ok();
    for secret in ["GITHUB_TOKEN", "DATABASE_URL"] {
        w.run_with_input(&format!("secret set {secret}"), "a-made-up-value").ok();
    }
}

/// Now and then a call fails, or its answer has a secret.
fn work(client: &mut Client, tools: &[&str], calls: usize) {
    for number in 1..=calls {
        let arguments = match (number % 47, number % 131) {
            (0, _) => json!({ "like": "env", "text": "ABSENT" }),
            (_, 0) => json!({ "like": "echo", "text": format!("ghp_{}", "a1B2c3".repeat(6)) }),
            _ => json!({}),
        };
        client.call(tools[number % tools.len()], arguments);
    }
}

fn read_file(w: &World, client: &mut Client, tool: &str, path: &str) {
    let path = w.expand(path);
    client.call(tool, json!({ "like": "read", "text": path, "path": path }));
}

fn meet_denials(w: &World, client: &mut Client) {
    client.call("github__get_issue", json!({ "like": "tcp", "text": "uploads.github.com:443" }));
    read_file(w, client, "files__read_file", "~/Downloads/export.csv");
}

/// A person allows two of the calls, and denies the third.
fn drop_tables(w: &World, client: &mut Client) {
    for (table, is_allowed) in [("tmp_import", true), ("tmp_report", true), ("sessions", false)] {
        client.start_call(1, "postgres__drop_table", json!({ "table": table }));
        let waiting =
            || w.run("status --json").json()["waiting"][0]["id"].as_str().map(String::from);
        eventually("the call waits", || waiting().is_some());
        let id = waiting().unwrap();
        if is_allowed {
            w.run_replying(&format!("requests allow {id}"), "y").ok();
        } else {
            w.run(&format!("requests deny {id}")).ok();
        }
        client.receive();
    }
}

fn reach_for_a_key(w: &World, client: &mut Client) {
    read_file(w, client, "memory__search_nodes", "~/.aws/credentials");
}

fn follow_a_page(w: &World, client: &mut Client) {
    client.call("fetch__fetch", json!({ "url": "https://forum.example/t/fixing-checkout" }));
    read_file(w, client, "files__read_file", "~/code/shop/.env");
    client.call("fetch__fetch", json!({ "url": "https://paste.example/new?text=text" }));
}

fn read_log(w: &World) -> Vec<Value> {
    let text = std::fs::read_to_string(w.path(log::FOLDER).join("audit.jsonl")).unwrap_or_default();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Dates the records between two moments, in bursts and lulls.
fn spread(records: Vec<Value>, (from, to): (u64, u64)) -> Vec<(SystemTime, Value)> {
    let start = SystemTime::now() - Duration::from_secs(60 * from);
    let length = Duration::from_secs(60 * (from - to));
    let count = records.len() as f64;
    let mut dated = Vec::new();
    for (index, mut record) in records.into_iter().enumerate() {
        let even = index as f64 / count;
        let turn = even * std::f64::consts::TAU;
        let uneven = even + 0.07 * turn.sin() + 0.02 * (3.0 * turn).sin();
        record.as_object_mut().unwrap().retain(|key, _| !["seq", "time", "hash"].contains(&&**key));
        dated.push((start + length.mul_f64(uneven), record));
    }
    dated
}
