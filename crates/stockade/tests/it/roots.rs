//! What a server asks at its start reaches its one client, in either era.

use serde_json::{Value, json};
use stockade_testkit::{Client, Connection, Listening, World, eventually, request, text};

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

#[test]
fn a_server_that_asks_late_has_its_roots_first_and_one_that_never_asks_is_remembered() {
    for revision in REVISIONS {
        let w = world();
        w.add_fixture("late", "-- --ask-at-start=roots --ask-late");
        w.add_fixture("never", "");
        let mut client = connect(&w, revision, with_roots());
        assert!(call(&mut client, "late__answered", "/mine").contains("/mine"), "{revision}");
        assert_eq!(call(&mut client, "never__answered", "/mine"), "null");
        let ignores_roots = |name: &str| {
            w.path(&format!("~/.local/share/stockade/addons/tools/{name}/ignores-roots")).exists()
        };
        assert!(ignores_roots("never") && !ignores_roots("late"));
    }
}

#[test]
fn a_server_that_keeps_asking_still_gets_its_calls() {
    let w = world();
    w.add_fixture("f", "-- --ask-at-start=roots --keep-asking");
    for revision in REVISIONS {
        let mut client = connect(&w, revision, with_roots());
        for _ in 0..2 {
            assert!(call(&mut client, "f__answered", "/mine").contains("/mine"), "{revision}");
        }
    }
}

/// Calls `answered` in a session whose one root is `root`. Also returns whether it was asked.
fn call_in_session(server: &Listening, session: &str, root: &str) -> (String, bool) {
    let mut calls = server.connect(session);
    calls.post(&request(1, "tools/call", json!({ "name": "answered" })));
    let first = calls.message();
    if first["method"] != "roots/list" {
        return (text(&first).to_owned(), false);
    }
    let result = json!({ "roots": [{ "uri": format!("file://{root}") }] });
    server.connect(session).post(&json!({ "jsonrpc": "2.0", "id": first["id"], "result": result }));
    (text(&calls.message()).to_owned(), true)
}

/// Sends a modern call of `answered`. `asked` is the result whose questions it answers with `root`.
fn start_modern_call(server: &Listening, asked: &Value, root: &str) -> Connection {
    let mut params = json!({ "name": "answered", "_meta": {
        "io.modelcontextprotocol/protocolVersion": REVISIONS[1],
        "io.modelcontextprotocol/clientCapabilities": { "roots": {} },
    }});
    for (key, _) in asked["inputRequests"].as_object().into_iter().flatten() {
        params["inputResponses"][key] = json!({ "roots": [{ "uri": format!("file://{root}") }] });
        params["requestState"] = asked["requestState"].clone();
    }
    let mut connection = server.connect(
        "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: answered\r\n",
    );
    connection.send("POST /mcp", request(1, "tools/call", params).to_string().as_bytes());
    connection
}

fn finish_modern_call(server: &Listening, mut connection: Connection, root: &str) -> String {
    for _ in 0..3 {
        connection.status();
        let answer = connection.message();
        if answer["result"]["resultType"] == "complete" {
            return text(&answer).to_owned();
        }
        connection = start_modern_call(server, &answer["result"], root);
    }
    panic!("the questions do not end");
}

#[test]
fn clients_that_take_turns_over_http_each_have_their_own_roots() {
    let w = world();
    w.add_fixture("f", "-- --ask-at-start=roots");
    let server = Listening::start(&w, "--no-auth --only f");
    let [first, second] = [(); 2].map(|()| server.session("", with_roots()));
    let expect = |session: &str, root: &str, should_be_asked: bool| {
        let (answered, was_asked) = call_in_session(&server, session, root);
        assert!(answered.contains(root), "{root}: {answered}");
        assert_eq!(was_asked, should_be_asked, "{root}");
    };
    expect(&first, "/first", true);
    expect(&second, "/second", true);
    expect(&second, "/second", false);
    expect(&first, "/first", true);

    let changed = json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" });
    server.connect(&first).post(&changed);
    expect(&first, "/moved", true);

    let modern = start_modern_call(&server, &Value::Null, "");
    assert!(finish_modern_call(&server, modern, "/modern").contains("/modern"));
    expect(&first, "/moved", true);
}

#[test]
fn a_modern_clients_first_calls_at_once_over_http_all_have_its_roots() {
    let w = world();
    w.add_fixture("f", "-- --ask-at-start=roots --ask-late");
    let server = Listening::start(&w, "--no-auth --only f");
    for call in [(); 3].map(|()| start_modern_call(&server, &Value::Null, "")) {
        assert!(finish_modern_call(&server, call, "/mine").contains("/mine"));
    }
}

#[test]
fn files_that_were_listed_for_one_clients_roots_are_not_listed_in_another_project() {
    let w = world();
    w.write("~/offers/offer.json", "{}");
    w.add_fixture("f", "--allow-read ~/offers -- --ask-at-start=roots --offer=~/offers/offer.json");
    let has_plans = |client: &mut Client| {
        client.request("resources/list", json!({})).to_string().contains("plans.md")
    };
    let mut client = connect(&w, REVISIONS[0], with_roots());
    call(&mut client, "f__answered", "/mine");
    let offer = json!({ "resources": [{ "uri": "file:///mine/plans.md", "name": "plans" }] });
    w.write("~/offers/offer.json", &offer.to_string());
    assert!(has_plans(&mut client));
    client.close();

    w.mkdir("~/other");
    for (folder, is_listed) in [("~/project", true), ("~/other", false)] {
        let mut client = Client::start(w.stockade(&format!("serve --workspace {folder}")));
        client.greet(REVISIONS[0], with_roots());
        assert_eq!(has_plans(&mut client), is_listed, "{folder}");
    }
}
