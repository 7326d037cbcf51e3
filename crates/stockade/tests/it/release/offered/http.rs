//! The routes of `serve --http`, with their statuses and documents.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use serde_json::{Value, json};
use stockade_testkit::{Connection, Listening, request};

use super::scenario::Scenario;
use crate::release::DATA;
use crate::{CONFIG, Shorthand};

/// Nothing here runs its hook. One that ran in the background would race with the requests.
const PLUGIN: &str = r#"
plugin = { name = "guard", version = "1.0.0" }
trust.permissions = ["network"]
tools = [{ name = "hello", command = "echo hello" }]
hooks.pre_tool_call.command = "true"
"#;

#[test]
fn no_route_or_field_is_gone() {
    let mut s = Scenario::new();
    s.w.add_mock("mock", "-- --bare");
    s.w.add_mock("revoked", "-- --bare");
    s.w.run("addon revoke revoked").ok();
    s.w.write("~/src/guard/plugin.toml", PLUGIN);
    s.w.run("plugin add ~/src/guard -y").ok();
    s.w.run("config set gateway.max_message_size 4KiB").ok();

    s.step("serve (over HTTP)");
    let server = Listening::start(&s.w, "--http-host gateway.example");
    let token = s.w.read(&format!("{DATA}/gateway.token"));
    let login = format!("Authorization: Bearer {}\r\n", token.trim());
    let session = server.session(&login, json!({}));
    let ended_session = format!("{login}Mcp-Session-Id: ended\r\n");
    let hello = request(1, "initialize", json!({ "protocolVersion": "2025-11-25" })).to_string();
    let ping = request(2, "ping", json!({})).to_string();
    let notification = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
    let too_large = " ".repeat(5000);

    for (target, case, headers, body) in [
        ("GET /health", "without a token", "", ""),
        ("GET /health", "under a named host", "Host: gateway.example\r\n", ""),
        ("GET /health", "under another host", "Host: other.example\r\n", ""),
        ("GET /health", "from another origin", "Origin: https://other.example\r\n", ""),
        ("POST /health", "with a token", &login, ""),
        ("GET /v1/capabilities", "with a token", &login, ""),
        ("GET /v1/capabilities", "without a token", "", ""),
        ("POST /v1/capabilities", "with a token", &login, ""),
        ("GET /absent", "with a token", &login, ""),
        ("POST /mcp", "without a token", "", &hello),
        ("POST /mcp", "with initialize", &login, &hello),
        ("POST /mcp", "with a request", &session, &ping),
        ("POST /mcp", "with a notification", &session, notification),
        ("POST /mcp", "before initialize", &login, &ping),
        ("POST /mcp", "with an unknown Mcp-Session-Id", &ended_session, &ping),
        ("POST /mcp", "with text that is not JSON", &login, "{"),
        ("POST /mcp", "with too large a message", &session, &too_large),
        ("GET /mcp", "before initialize", &login, ""),
    ] {
        let mut connection = server.connect(headers);
        connection.send(target, body.as_bytes());
        note_response(&mut s, &format!("{target} {case}"), &mut connection);
    }

    // These responses have no body, or one that never ends.
    for (target, headers) in [
        ("HEAD /health", &login),
        ("HEAD /v1/capabilities", &login),
        ("GET /mcp", &session),
        ("DELETE /mcp", &session),
    ] {
        let status = status_alone(&server, target, headers);
        s.note(format!("{target} answers {status}"));
    }

    s.w.write(CONFIG, "this is not TOML");
    let mut connection = server.connect(&login);
    connection.send("GET /v1/capabilities", b"");
    note_response(&mut s, "GET /v1/capabilities with a broken config", &mut connection);

    drop(server);
    s.check_against_releases("http");
}

fn note_response(s: &mut Scenario, request: &str, connection: &mut Connection) {
    s.note(format!("{request} answers {}", connection.status()));
    let body = connection.next_body().unwrap_or_default();
    if body.is_empty() {
        return;
    }
    let document: Value = serde_json::from_slice(&body).unwrap();
    s.note_types(&format!("{request} returns"), &document);
    if let Some(code) = document["error"].get("code") {
        s.note(format!("{request} returns .error.code = {code}"));
    }
    if let Some(version) = document.get("contract_version") {
        s.note(format!("{request} returns .contract_version = {version}"));
    }
}

/// Reads no further than the status line.
fn status_alone(server: &Listening, target: &str, headers: &str) -> String {
    let mut stream = TcpStream::connect(&server.address).unwrap();
    let host = &server.address;
    write!(stream, "{target} HTTP/1.1\r\nHost: {host}\r\n{headers}\r\n").unwrap();
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line).unwrap();
    line.split(' ').nth(1).unwrap().to_owned()
}
