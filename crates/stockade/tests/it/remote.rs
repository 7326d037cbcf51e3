//! The contract's `transport = "http"`.

use serde_json::{Value, json};
use stockade_testkit::{Request, Response, WebServer};

use crate::{Shorthand, arg, world};

/// Answers as a remote MCP server with the one tool `who`. A call's text can ask for an expired
/// session, a failure or a redirect.
pub(crate) fn answer(request: &Request) -> Response {
    let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let reply = |result: Value| json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
    let header = |name: &str| request.headers.get(name).map_or("", String::as_str);
    let method = message["method"].as_str();
    if method == Some("initialize") {
        let welcome =
            reply(json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} } }));
        return Response::new(200, format!("{welcome:#}")).with("mcp-session-id", "s1");
    }
    if header("mcp-session-id") != "s1" || header("mcp-protocol-version") != "2025-06-18" {
        return Response::new(400, "");
    }
    match (method, message["params"]["arguments"]["text"].as_str()) {
        (Some("tools/list"), _) => {
            Response::new(200, reply(json!({ "tools": [{ "name": "who" }] })).to_string())
        }
        (_, Some("expire")) => Response::new(404, ""),
        (_, Some("fail")) => Response::new(503, ""),
        (_, Some(url)) if url.starts_with("http") => Response::new(307, "").with("location", url),
        (Some("tools/call"), _) => {
            let result = reply(
                json!({ "content": [{ "type": "text", "text": format!("I got {}", header("x-api-key")) }] }),
            );
            Response::new(200, format!(": hi\r\n\r\ndata: {result}\r\n\r\n"))
                .with("content-type", "text/event-stream")
        }
        _ => Response::new(202, ""),
    }
}

#[test]
fn a_remote_addon_is_called_only_after_consent_and_served_with_its_headers() {
    let w = world();
    let server = WebServer::start(answer);
    let elsewhere = WebServer::start(answer);
    w.manifest(
        "far",
        &format!(
            "[mcp]\ntransport = 'http'\nurl = '{}/mcp'\nheaders = {{ X-Api-Key = 'header-value' }}",
            server.url()
        ),
    );
    w.run("addon add ~/src/far").fails_with("-y");
    assert!(server.requests().is_empty());
    w.run("addon add ~/src/far -y")
        .ok()
        .says("remote_endpoint")
        .says("X-Api-Key: (hidden)")
        .says("1 tool");

    let mut client = w.serve("");
    assert_eq!(client.tool_names(), ["far__who"]);
    assert_eq!(client.text("far__who", arg("")), "I got [REDACTED:known_secret]");
    client.refused("far__who", arg("fail"), "answered 503");
    client.refused("far__who", arg(elsewhere.url()), "answered 307");
    assert!(elsewhere.requests().is_empty());
    client.refused("far__who", arg("expire"), "had ended the session");
    stockade_testkit::eventually("there is a new session", || {
        !stockade_testkit::is_error(&client.call("far__who", arg("")))
    });
    client.close();
    assert_eq!(server.requests().pop().unwrap().method, "DELETE");
    drop(server);
    w.run("call far__who").fails_with("the request to 127.0.0.1 failed");
}
