//! What Stockade writes loads in the client, and gets the user's variables through.

use serde_json::{Value, json};
use stockade_testkit::{Request, Response, WebServer};

use super::client::RealClient;
use super::desk::Desk;
use super::model::Call;
use super::reporter::{self, COMMAND};
use crate::e2e::kit::Kit;

/// Only the mock proxy is asked for this name.
const HOST: &str = "service.test";

/// The proxy, the certificates and a variable reach an addon that is added after `connect`.
pub(crate) fn variables(kit: &Kit, client: RealClient) {
    Desk::offline(kit, client, |desk| {
        let proxy = WebServer::start(|_| Response::new(403, ""));
        let roots = "/etc/ssl/certs/ca-certificates.crt";
        desk.w.set_env("HTTPS_PROXY", &proxy.url().replace("://", "://name:dummy@"));
        desk.w.set_env("NO_PROXY", "127.0.0.1");
        desk.w.set_env("NODE_EXTRA_CA_CERTS", roots);
        desk.w.set_env("SERVICE_TOKEN", "dummy");
        desk.w.set_env("REGION", "eu");
        desk.w.set_env("UNGRANTED", "1");
        reporter::place(&desk.w);

        desk.stockade("connect", "");
        let grants =
            format!("--allow-host {HOST} --allow-env SERVICE_TOKEN --allow-read ~/servers");
        let add =
            format!("addon add --name later -y {grants} --env DIALED_HOST={HOST} -- {COMMAND}");
        desk.w.run(&add).ok();
        desk.w.run("addon allow later --allow-env REGION -y").ok();

        let calls = [Call::to("later", "report"), Call::to("later", "dial")];
        let results = desk.session("~/project", &calls);
        let env = &reporter::parse(&results[0])["env"];
        let names = ["SERVICE_TOKEN", "REGION", "NODE_EXTRA_CA_CERTS", "UNGRANTED"];
        assert_eq!(
            names.map(|name| env[name].as_str()),
            [Some("dummy"), Some("eu"), Some(roots), None]
        );
        let was_dialed = proxy.requests().iter().any(|request| request.path.starts_with(HOST));
        assert!(was_dialed, "{}", results[1]);
    });
}

/// An entry with an address, and with the keys that go with one, becomes an entry with a command.
pub(crate) fn remote_entry(kit: &Kit, client: RealClient) {
    Desk::offline(kit, client, |desk| {
        let server = WebServer::start(answer_as_server);
        desk.w.set_env("TEAM", "blue");
        write_remote_entry(desk, &format!("{}/mcp", server.url()));
        let assert_answers = || {
            let results = desk.session("~/project", &[Call::to("distant", "team")]);
            assert!(results[0].contains("the team is blue"), "{results:?}");
        };
        assert_answers();
        for flags in ["-y", "-y --merge"] {
            desk.stockade("import", flags).says("Moved 1 server");
            assert!(!desk.w.read(client.user_file()).contains(&server.url()));
            assert_answers();
            // Gemini CLI goes on after an invalid setting, and only prints the mistake.
            desk.run_client("~/project", "mcp list").ok().never_says("Invalid");
            desk.stockade("disconnect", "");
        }
    });
}

fn write_remote_entry(desk: &Desk, url: &str) {
    let file = desk.client.user_file();
    let headers = json!({ "X-Team": "blue" });
    let (list, entry) = match desk.client {
        RealClient::Codex => {
            let entry = format!(
                "\n[mcp_servers.distant]\nurl = '{url}'\noauth_resource = '{url}'\n\
                 bearer_token_env_var = 'TEAM'\n\
                 env_http_headers = {{ X-Team = 'TEAM' }}\nstartup_timeout_sec = 30\n"
            );
            desk.w.write(file, &(desk.w.read(file) + &entry));
            return;
        }
        RealClient::ClaudeCode => {
            ("mcpServers", json!({ "type": "http", "url": url, "headers": headers }))
        }
        RealClient::Gemini => (
            "mcpServers",
            json!({ "type": "http", "url": url, "headers": headers, "timeout": 30000 }),
        ),
        RealClient::Opencode => {
            ("mcp", json!({ "type": "remote", "url": url, "headers": headers, "oauth": false }))
        }
    };
    let mut document = desk.w.read_json(file);
    document[list] = json!({ "distant": entry });
    desk.w.write(file, &format!("{document:#}"));
}

/// A server with one tool, which answers with the request's `X-Team`.
fn answer_as_server(request: &Request) -> Response {
    let Ok(message) = serde_json::from_slice::<Value>(&request.body) else {
        return Response::new(if request.path == "/mcp" { 405 } else { 404 }, "");
    };
    let mut answer = json!({ "jsonrpc": "2.0", "id": message["id"] });
    match message["method"].as_str().unwrap_or_default() {
        _ if message["id"].is_null() => return Response::new(202, ""),
        "initialize" => {
            answer["result"] = json!({
                "protocolVersion": "2025-06-18",
                "capabilities": { "tools": {} },
                "serverInfo": { "name": "distant", "version": "1" },
            });
        }
        "tools/list" => {
            let tool = json!({
                "name": "team",
                "inputSchema": { "type": "object" },
                "annotations": { "readOnlyHint": true },
            });
            answer["result"] = json!({ "tools": [tool] });
        }
        "tools/call" => {
            let team = request.headers.get("x-team").cloned().unwrap_or_default();
            let text = format!("the team is {team}");
            answer["result"] = json!({ "content": [{ "type": "text", "text": text }] });
        }
        _ => answer["error"] = json!({ "code": -32601, "message": "no such method" }),
    }
    Response::new(200, answer.to_string()).with("content-type", "application/json")
}
