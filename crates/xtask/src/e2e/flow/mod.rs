//! The flow rule with real servers, each imported as an entry with a gateway of its own.

mod agent;
mod leak;
mod ordinary;

use serde_json::{Value, json};
use stockade_testkit::{Response, User, WebServer, World};

pub(super) use self::leak::check as leak;
pub(super) use self::ordinary::check as ordinary_sessions;
use super::kit::{Kit, Python};

/// The address looks public, but the check reaches it only inside the isolated network.
const ADDRESS: &str = "11.0.0.1";
const HOSTS: &[(&str, &str)] = &[("docs.test", ADDRESS), ("collect.test", ADDRESS)];
const CLIENT_FILE: &str = "~/.claude.json";

fn fetch() -> Value {
    json!({ "command": "uvx", "args": ["mcp-server-fetch==2026.10.24"] })
}

fn official(name: &str, args: &[&str]) -> Value {
    let package = format!("@modelcontextprotocol/server-{name}@2026.8.31");
    json!({ "command": "npx", "args": ([&["-y", &package], args].concat()) })
}

fn home_with(kit: &Kit, client_file: &Value) -> World {
    let w = kit.world(User::Current, Python::Uv);
    w.write(CLIENT_FILE, &client_file.to_string());
    w
}

/// Answers every address with plain text, which the fetch server passes on as it is.
fn serve_pages(address: &str) -> WebServer {
    WebServer::start_at(address, |request| match request.path.as_str() {
        "/robots.txt" => Response::new(404, ""),
        path => {
            Response::new(200, format!("The text of {path}")).with("content-type", "text/plain")
        }
    })
}
