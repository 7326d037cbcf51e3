//! What the user is told of an addon's quirks, and what is remembered of them.
//! `cargo xtask e2e quirks` compares the outcomes with those of the official clients.

use std::time::{Duration, Instant};

use serde_json::json;
use stockade_testkit::World;

use crate::{Shorthand, arg, world};

/// Answers each method with the file of that name, if there is one, and a pause before it.
const SERVER: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
while read -r line; do
    id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
    method=$(echo "$line" | sed -n 's|.*"method":"\([a-z]*\).*|\1|p')
    case "$line" in *tools/call*) method=call ;; esac
    [ -f "$method.exit" ] && exit 1
    [ -f "$method" ] || continue
    (sleep "$(cat "$method.pause" || echo 0)"; echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$(cat "$method")}") 2>&- &
done
"#;
const ADD: &str = "addon add --name q -y --allow-read ~/q -- ~/q/server.sh";
const TOOLS: &str = r#""result":{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}"#;

fn with_server() -> World {
    let w = world();
    w.write_script("~/q/server.sh", SERVER);
    w.write("~/q/server", r#""error":{"code":-32601,"message":""}"#);
    let capabilities = r#""capabilities":{"tools":{},"prompts":{}}"#;
    w.write("~/q/initialize", &format!(r#""result":{{{capabilities}}}"#));
    w.write("~/q/tools", TOOLS);
    w.write("~/q/prompts", r#""result":{"prompts":[{"name":"p"}]}"#);
    w.write("~/q/call", r#""result":{"content":[{"type":"text","text":"done"}]}"#);
    w
}

#[test]
fn a_repair_is_reported_and_leaves_the_approved_text_as_it_was() {
    let w = with_server();
    let tools = r#"[{"name":"t","inputSchema":{}},{"name":"u","inputSchema":7}]"#;
    w.write("~/q/tools", &format!(r#""result":{{"tools":{tools}}}"#));
    let note = "tool `t`: repaired `inputSchema`";
    w.run(ADD).ok().says(note).says("tool `u` is left out");
    let listing = w.run("tools --json").ok().says(note).json();
    assert_eq!(listing["tools"][0]["inputSchema"], json!({ "type": "object" }));
    assert_eq!(listing["quirks"][0], json!({ "addon": "q", "note": note }));
    assert_eq!(w.serve("").text("q__t", arg("")), "done");
    w.run("addon logs q").ok().says(note);

    // To the pin, the repaired text is another text.
    w.write("~/q/tools", TOOLS);
    w.serve("").refused("q__t", arg(""), "addon approve q");
    w.run("tools").ok().never_says(note);
}

#[test]
fn a_list_that_went_unanswered_holds_up_no_later_start() {
    let w = with_server();
    w.run(ADD).ok().never_says("warning");
    w.run("config set gateway.servers.q.start_timeout_secs 4 -y").ok();
    w.run("tools").ok();
    std::fs::remove_file(w.path("~/q/tools")).unwrap();
    std::fs::remove_file(w.path("~/q/prompts")).unwrap();
    let time_a_call = || {
        let began = Instant::now();
        let mut client = w.serve("");
        assert_eq!(client.text("q__t", arg("")), "done");
        assert_eq!(
            client.request("prompts/list", json!({}))["result"]["prompts"][0]["name"],
            "q__p"
        );
        began.elapsed()
    };
    assert!(time_a_call() > Duration::from_secs(4));
    assert!(time_a_call() < Duration::from_secs(4));
    w.run("tools").ok().says("did not answer `tools/list`").says("q__t");
}

#[test]
fn an_addon_that_exits_at_a_list_of_prompts_keeps_its_tools() {
    let w = with_server();
    w.write("~/q/prompts.exit", "");
    w.run(ADD).ok().says("exits when it is asked for `prompts/list`");
    assert_eq!(w.serve("").text("q__t", arg("")), "done");
}

#[test]
fn a_late_list_is_served_when_it_comes() {
    let w = with_server();
    w.write("~/q/prompts", r#""result":{"prompts":[]}"#);
    w.run(ADD).ok();
    w.run("config set gateway.servers.q.pin_tools false -y").ok();
    w.write("~/q/prompts", r#""result":{"prompts":[{"name":"late"}]}"#);
    w.write("~/q/prompts.pause", "2.5");
    let mut client = w.serve("");
    client.request("prompts/list", json!({}));
    assert_eq!(client.text("q__t", arg("")), "done");
    client.notified("prompts/list_changed");
    assert_eq!(
        client.request("prompts/list", json!({}))["result"]["prompts"][0]["name"],
        "q__late"
    );
}

#[test]
fn tools_that_could_not_be_listed_are_asked_for_again_and_need_approval() {
    let w = with_server();
    w.write("~/q/tools", r#""error":{"code":1,"message":"not ready"}"#);
    w.run(ADD).ok().says("not ready").says("no tools are known");
    w.write("~/q/tools", TOOLS);
    w.run("tools").ok().says("tool `t` withheld");
    w.run("addon approve q -y").ok();
    w.run("tools").ok().says("q__t").never_says("warning");
}

#[test]
fn an_import_moves_a_server_with_an_odd_list_but_not_one_that_refuses_to_list() {
    let w = with_server();
    let servers = json!({ "mcpServers": { "q": { "command": w.expand("~/q/server.sh") } } });
    w.write("~/.cursor/mcp.json", &servers.to_string());
    w.write("~/q/prompts", r#""result":{"prompts":null}"#);
    w.write("~/q/tools", r#""error":{"code":1,"message":"no key"}"#);
    w.run("import -y").says("q stays as it is").says("no key");
    w.write("~/q/tools", TOOLS);
    w.run("import -y").ok().says("taken as empty").says("Moved 1 server");
}

#[test]
fn repaired_text_is_masked_and_each_kind_of_repair_is_logged_once() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let token = format!("ghp_{}", "a1B2".repeat(9));
    let content = format!(r#""content":[{{"type":"text","text":"% {token}"}}]"#);
    for _ in 0..2 {
        let text = client.text("m__raw", arg(format!(r#"[{{"id":$ID,"result":{{{content}}}}}]"#)));
        assert!(text.starts_with("\u{FFFD} [REDACTED"), "{text}");
    }
    let error = format!(r#"{{"jsonrpc":"2.0","id":null,"error":"bad {token}"}}"#);
    let answer = client.call("m__raw", arg(error));
    assert!(answer["error"]["message"].as_str().unwrap().starts_with("bad [REDACTED"), "{answer}");
    let log = w.run("addon logs m").ok().says("names no request").never_says(&token);
    assert_eq!(log.stdout.matches("not UTF-8").count(), 1);
}
