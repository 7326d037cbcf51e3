//! Many clients at `/mcp`.

use serde_json::{Value, json};
use stockade_testkit::{Listening, World, eventually, request, text};

use crate::{Shorthand, world};

const OPEN: &str = "--no-auth --only f";

fn call(tool: &str, arguments: Value) -> Value {
    request(
        1,
        "tools/call",
        json!({ "name": tool, "arguments": arguments, "_meta": { "progressToken": "same" } }),
    )
}

/// Serves the fixture over HTTP, without a token.
fn serve_fixture(arguments: &str) -> (World, Listening) {
    let w = world();
    w.add_fixture("f", &format!("--allow-read ~/project -- {arguments}"));
    let listening = Listening::start(&w, OPEN);
    (w, listening)
}

#[test]
fn mcp_needs_the_token_the_host_and_the_origin() {
    let w = world();
    w.add_fixture("f", "");
    w.write("~/token", "chosen");
    let server = Listening::start(&w, "--auth-token-file ~/token");
    let token = "Authorization: Bearer chosen\r\n";
    let session = server.session(token, json!({}));
    let status = |headers: &str| server.connect(headers).post(&call("f__echo", json!({})));
    assert_eq!(status(&session), 200);
    assert_eq!(status(&session.replace("chosen", "other")), 401);
    assert_eq!(status(&format!("{session}Origin: http://evil.test\r\n")), 403);
    assert_eq!(status(&format!("{session}Host: evil.test\r\n")), 403);
    assert_eq!(status(&format!("{token}Mcp-Session-Id: guessed\r\n")), 404);

    let mut connection = server.connect(&session);
    for body in [
        &b"{"[..],
        b"\xff",
        b"{\"id\":\"a\nb\",\"method\":\"ping\"}",
        br#"{"jsonrpc":"2.0","id":1,"method":"ping","method":"tools/call"}"#,
    ] {
        connection.send("POST /mcp", body);
        assert_eq!(connection.status(), 400);
    }
    assert_eq!(status(&session), 200);
    connection.send("DELETE /mcp", b"");
    assert!(connection.status() < 300);
    assert_eq!(status(&session), 404);
}

#[test]
fn no_auth_is_refused_off_loopback_and_beside_an_addon_with_network() {
    let (w, server) = serve_fixture("");
    w.run("serve --http 0.0.0.0:0 --no-auth").exits(2).says("loopback only");
    w.add_mock("online", "--allow-net");
    w.run("serve --http 0 --no-auth").fails_with("`online`");
    // The running gateway does not serve `online`, so that addon does not stop its calls.
    let session = server.session("", json!({}));
    assert_eq!(server.connect(&session).post(&call("echo", json!({}))), 200);
    w.add_fixture("f", "--allow-net");
    eventually("the port closes to calls", || {
        server.connect(&session).post(&call("echo", json!({}))) == 403
    });
}

/// The fixture refuses a second handshake.
#[test]
fn clients_share_one_process_and_keep_their_own_ids_and_progress() {
    for era in ["", "--modern"] {
        let (w, server) = serve_fixture(era);
        let mut clients = ["a", "b"].map(|name| {
            let mut connection = server.connect(&server.session("", json!({})));
            let arguments = json!({ "until": w.path(&format!("~/project/{name}")) });
            assert_eq!(connection.post(&call("echo", arguments.clone())), 200);
            (name, connection, arguments.to_string())
        });
        clients.reverse();
        let pids = clients.map(|(name, mut connection, own)| {
            let progress = connection.message()["params"].take();
            assert_eq!([&progress["progressToken"], &progress["message"]], ["same", &own]);
            w.write(&format!("~/project/{name}"), "");
            assert_eq!(text(&connection.message()), own);
            connection.post(&call("pid", json!({})));
            text(&connection.message()).to_owned()
        });
        assert_eq!(pids[0], pids[1]);
    }
}

/// A legacy server's question does not say which call it is for.
#[test]
fn a_question_goes_to_its_own_client_or_to_none() {
    let (w, server) = serve_fixture("");
    let [first, second] = [(); 2].map(|()| server.session("", json!({ "elicitation": {} })));
    let mut asker = server.connect(&first);
    let mut bystander = server.connect(&second);
    bystander.post(&call("echo", json!({ "until": w.path("~/project/go") })));
    assert_eq!(bystander.message()["method"], "notifications/progress");
    asker.post(&call("test_elicitation", json!({})));
    assert!(text(&asker.message()).contains("all one client's"));
    w.write("~/project/go", "");
    assert!(bystander.message()["result"].is_object());

    asker.post(&call("test_elicitation", json!({})));
    let id = asker.message()["id"].take();
    for (session, name) in [(&second, "forged"), (&first, "own")] {
        let result = json!({ "action": "accept", "content": { "name": name } });
        server.connect(session).post(&json!({ "jsonrpc": "2.0", "id": id, "result": result }));
    }
    assert!(text(&asker.message()).contains("own"));
}

#[test]
fn a_question_just_after_anothers_call_goes_to_none() {
    let (w, server) = serve_fixture("");
    let [mut slow, mut quick] =
        [(); 2].map(|()| server.connect(&server.session("", json!({ "elicitation": {} }))));
    slow.post(&call("test_elicitation", json!({ "until": w.path("~/project/go") })));
    slow.message();
    quick.post(&call("echo", json!({})));
    w.write("~/project/go", "");
    assert!(text(&slow.message()).contains("all one client's"));
}
