//! Calls that wait for a person.

mod by_client;
mod by_terminal;
mod lists;
mod ways_round;

use serde_json::{Value, json};
use stockade_testkit::{Client, World, eventually};

use crate::audit_log::records;
use crate::{Shorthand, world};

const LEGACY: &str = "2025-11-25";
const MODERN: &str = "2026-07-28";

/// Has the mock as `m`, whose `write` waits for a person.
fn asking_world() -> World {
    let w = world();
    w.add_mock("m", "--allow-write ~/project");
    w.run("config set gateway.servers.m.tools.ask write").ok();
    w
}

fn was_written(w: &World, file: &str) -> bool {
    w.path(&format!("~/project/{file}")).exists()
}

/// A client that shows forms.
fn prompting(w: &World, flags: &str, revision: &str) -> Client {
    let mut client = Client::start(w.stockade(&format!("serve {flags}")));
    client.greet(revision, json!({ "elicitation": {}, "roots": {} }));
    client
}

fn accept(answer: &str) -> Value {
    json!({ "action": "accept", "content": { "allow": answer } })
}

/// Stockade's question about a call, as a client of either era has got it.
struct Prompt {
    call: Value,
    received: Value,
}

impl Prompt {
    #[track_caller]
    fn about(client: &mut Client, tool: &str, arguments: Value) -> Self {
        let call = json!({ "name": tool, "arguments": arguments });
        client.start_request("call", "tools/call", call.clone());
        let prompt = Self { call, received: client.receive() };
        assert!(prompt.message().starts_with("[stockade] "), "{}", prompt.received);
        prompt
    }

    fn message(&self) -> &str {
        let modern = &self.received["result"]["inputRequests"]["stockade-approval"];
        let question = if modern.is_null() { &self.received } else { modern };
        question["params"]["message"].as_str().unwrap_or_default()
    }

    /// The parameters with which a modern client brings this answer.
    fn retry(&self, answer: Value) -> Value {
        let mut call = self.call.clone();
        call["requestState"] = self.received["result"]["requestState"].clone();
        call["inputResponses"] = json!({ "stockade-approval": answer });
        call
    }

    /// Returns the next message.
    fn answer(&self, client: &mut Client, answer: Value) -> Value {
        if self.received["method"].is_string() {
            let id = &self.received["id"];
            client.send(json!({ "jsonrpc": "2.0", "id": id, "result": answer }).to_string());
        } else {
            client.start_request("again", "tools/call", self.retry(answer));
        }
        client.receive()
    }
}

/// Waits until exactly this many calls wait, and returns them.
#[track_caller]
fn waiting(w: &World, count: usize) -> Vec<Value> {
    let mut calls = Vec::new();
    eventually("so many calls wait", || {
        calls.clone_from(w.run("requests --json").ok().json().as_array().unwrap());
        calls.len() == count
    });
    calls
}

#[track_caller]
fn waiting_id(w: &World) -> String {
    waiting(w, 1)[0]["id"].as_str().unwrap().to_owned()
}

#[track_caller]
fn allow(w: &World, flags: &str) {
    w.run_replying(&format!("requests allow {} {flags}", waiting_id(w)), "y").ok();
}

/// Each decision in the log, as "ANSWER by VIA".
fn decisions(w: &World) -> Vec<String> {
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let all = records(w, "--event approval --lines 200");
    all.iter().map(|one| format!("{} by {}", word(&one["answer"]), word(&one["via"]))).collect()
}
