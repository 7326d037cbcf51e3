//! What a server asks at its start reaches its one client, in either era.

use serde_json::{Value, json};
use stockade_testkit::{Client, Listening, World, eventually, request, text};

use crate::world;

const REVISIONS: [&str; 2] = ["2025-11-25", "2026-07-28"];

fn connect(w: &World, revision: &str, capabilities: Value) -> Client {
    let mut client = Client::start(w.stockade("serve"));
    client.greet(revision, capabilities);
    client
}

fn with_roots() -> Value {
    json!({ "roots": { "listChanged": true }, "elicitation": {} })
}

/// Calls a tool for a client whose one root is `root`, and returns the tool's text.
fn call(client: &mut Client, tool: &str, root: &str) -> String {
    let answer = client.converse(tool, |question| match question["method"].as_str() {
        Some("roots/list") => json!({ "roots": [{ "uri": format!("file://{root}") }] }),
        _ => json!({ "action": "accept", "content": { "name": question["params"]["message"] } }),
    });
    text(&answer).to_owned()
}

#[test]
fn a_server_that_is_started_for_a_call_has_its_roots_first() {
    let w = world();
    w.add_fixture("f", "--allow-read ~/project -- --ask-at-start=roots");
    let project = w.expand("~/project");
    for revision in REVISIONS {
        let mut client = connect(&w, revision, with_roots());
        let answered = call(&mut client, "f__answered", &project);
        assert!(answered.contains(&project), "{revision}: {answered}");
        client.close();

        // The server is told the truth about a client without roots.
        let mut client = connect(&w, revision, json!({}));
        assert_eq!(client.text("f__answered", json!({})), "null");
    }
    // The round that only brought the roots is no call.
    w.run("log --event call").ok().says("tool=answered").never_says("cancelled");
    w.run("log --event denied").ok().never_says("root");
}

#[test]
fn changed_roots_reach_a_running_server() {
    let w = world();
    w.add_fixture("f", "-- --ask-at-start=roots");
    for revision in REVISIONS {
        let mut client = connect(&w, revision, with_roots());
        assert!(call(&mut client, "f__answered", "/first").contains("/first"));
        client.send(r#"{"jsonrpc":"2.0","method":"notifications/roots/list_changed"}"#);
        eventually("the server has the new root", || {
            call(&mut client, "f__answered", "/second").contains("/second")
        });
    }
}

#[test]
fn a_question_to_the_user_at_the_start_reaches_the_client() {
    let w = world();
    w.add_fixture("f", "-- --ask-at-start=name");
    for revision in REVISIONS {
        let mut client = connect(&w, revision, with_roots());
        eventually("the server has its answer", || {
            call(&mut client, "f__answered", "").contains("[addon f] name?")
        });
    }
}

#[test]
fn a_client_that_never_gives_its_roots_still_gets_its_answer() {
    let w = world();
    w.add_fixture("f", "-- --ask-at-start=roots");
    let mut client = connect(&w, REVISIONS[0], with_roots());
    client.start_call("mine", "f__answered", json!({}));
    assert_eq!(client.receive()["method"], "roots/list");
    assert_eq!(text(&client.receive()), "null");

    let mut client = connect(&w, REVISIONS[1], with_roots());
    let asked = client.call("f__answered", json!({}))["result"].take();
    assert_eq!(asked["resultType"], "input_required");
    let again = json!({ "name": "f__echo", "requestState": asked["requestState"] });
    assert_eq!(client.request("tools/call", again)["result"]["resultType"], "complete");
}

#[test]
fn a_root_outside_the_grants_draws_a_note() {
    let legacy_server = ("--ask-at-start=roots", "f__answered");
    let modern_server = ("--modern", "f__test_input_required_result_list_roots");
    for (flag, tool) in [legacy_server, modern_server] {
        for revision in REVISIONS {
            let w = world();
            w.add_fixture("f", &format!("--allow-read ~/project -- {flag}"));
            let closed = w.mkdir("~/my notes").display().to_string().replace(' ', "%20");
            for root in [&w.expand("~/project"), &closed] {
                let mut client = connect(&w, revision, with_roots());
                assert!(call(&mut client, tool, root).contains(root));
                client.close();
            }
            let why =
                w.run("addon why f").ok().says("my notes, which its client gave it as a root");
            why.says("--allow-read").never_says("project, which");
        }
    }
}

#[test]
fn the_one_client_over_http_is_asked_at_the_start_and_may_change_its_roots() {
    let w = world();
    w.add_fixture("f", "-- --ask-at-start=roots");
    let server = Listening::start(&w, "--no-auth --only f");
    let session = server.session("", with_roots());
    let give_root = |question: Value, root: &str| {
        assert_eq!(question["method"], "roots/list");
        let result = json!({ "roots": [{ "uri": root }] });
        server
            .connect(&session)
            .post(&json!({ "jsonrpc": "2.0", "id": question["id"], "result": result }));
    };
    let mut calls = server.connect(&session);
    let call = request(1, "tools/call", json!({ "name": "answered" }));
    calls.post(&call);
    give_root(calls.message(), "file:///first");
    assert!(text(&calls.message()).contains("/first"));

    let mut standing = server.connect(&session);
    standing.send("GET /mcp", b"");
    assert_eq!(standing.status(), 200);
    calls.post(&json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" }));
    give_root(standing.message(), "file:///second");
    calls.post(&call);
    assert!(text(&calls.message()).contains("/second"));
}
