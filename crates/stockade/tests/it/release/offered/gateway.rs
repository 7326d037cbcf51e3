//! The names that tools are served under, the gateway's own tools, and the records of calls.

use serde_json::{Value, json};
use stockade_testkit::{Client, eventually, text};

use super::scenario::Scenario;
use crate::release::console;
use crate::{Shorthand, arg};

const LONG_ADDON: &str = "an-addon-whose-name-is-longer-than-most";
const LONG_TOOL: &str = "a_tool_whose_name_is_too_long_to_be_served_as_it_is";

#[test]
fn no_tool_has_lost_its_name_or_an_argument() {
    let mut s = Scenario::new();
    let tools = format!("-- --bare --tool=echo --tool=read.file --tool=größe --tool={LONG_TOOL}");
    s.w.add_mock("mock", &tools);
    s.w.add_mock(LONG_ADDON, &tools);
    console::add_source(&s.w);

    s.step("serve");
    let mut client = s.w.serve("");
    note_tools(&mut s, &mut client);
    client.close();

    s.step("serve (--only)");
    let mut client = s.w.serve("--only mock");
    note_tools(&mut s, &mut client);
    client.close();

    s.step("serve (--search)");
    let mut client = s.w.serve("--search");
    note_tools(&mut s, &mut client);
    let found = client.text("find_tools", json!({ "query": "echo", "limit": 1 }));
    s.note_types("find_tools returns", &serde_json::from_str(&found).unwrap());
    let echoed = client.text("call_tool", json!({ "name": "mock__echo", "arguments": arg("hi") }));
    s.note(format!("call_tool returns {echoed}"));
    client.close();

    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"] {
        s.step(&format!("serve (MCP {revision})"));
        let mut client = Client::start(s.w.stockade("serve"));
        let welcome = client.greet(revision, json!({}));
        s.note_types("greets with", &welcome["result"]);
        if let Some(agreed) = welcome["result"].get("protocolVersion") {
            s.note(format!("agrees on {agreed}"));
        }
        client.close();
    }

    s.check_against_releases("tool_names");
}

fn note_tools(s: &mut Scenario, client: &mut Client) {
    let listing = client.request("tools/list", json!({}));
    for tool in listing["result"]["tools"].as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        s.note(format!("offers {name}"));
        let schema = &tool["inputSchema"];
        let required = schema["required"].as_array().cloned().unwrap_or_default();
        for (argument, about) in schema["properties"].as_object().unwrap() {
            s.note(format!("{name} takes {argument} as {}", about["type"]));
            if !required.contains(&Value::from(argument.as_str())) {
                s.note(format!("{name} can do without {argument}"));
            }
        }
    }
}

#[test]
fn nothing_is_gone_from_calls_or_from_their_records() {
    let mut s = Scenario::new();
    let tools = "--tool=echo --tool=env --tool=crash --tool=wait --tool=add_tool";
    s.w.add_mock("mock", &format!("-- --bare {tools}"));

    s.ok("tools", "tools --json");
    s.ok("call", "call mock__echo text=hello --json");
    s.run("call (the tool reports an error)", "call mock__env text=ABSENT --json");
    s.run("call (the addon crashes)", "call mock__crash text=now --json");
    let masked = s.ok("call (its output is masked)", "call mock__echo text=password=made-up-7731");
    s.note(format!("masks it as {}", masked.stdout.trim()));
    s.run("call (it hands a mask back)", &format!("call mock__echo text={}", masked.stdout));

    s.step("serve (a call is cancelled)");
    let mut client = s.w.serve("");
    client.start_call(1, "mock__wait", arg("/absent"));
    client.text("mock__echo", arg("the first call has arrived by now"));
    let cancellation = json!({
        "jsonrpc": "2.0",
        "method": "notifications/cancelled",
        "params": { "requestId": 1 },
    });
    client.send(cancellation.to_string());
    client.text("mock__echo", arg("the cancellation has arrived by now"));
    client.close();

    s.step("serve (an addon offers a new tool)");
    let mut client = s.w.serve("");
    let added = client.call("mock__add_tool", arg("later"));
    assert_eq!(text(&added), "done");
    eventually("the new tool is withheld", || {
        !s.w.run("log --event withheld --json").ok().stdout.is_empty()
    });
    client.close();
    s.run("tools (one is withheld)", "tools --json");
    s.ok("addon approve", "addon approve mock -y");

    s.check_against_releases("calls");
}
