//! In a clone whose file runs Stockade, a colleague's client learns of the one command to run.

use serde_json::json;

use super::client::RealClient;
use super::desk::Desk;
use super::model::Call;
use crate::e2e::kit::Kit;

const COMMAND: &str = "`stockade addon apply` in ~/project";

pub(crate) fn check(kit: &Kit, client: RealClient) {
    Desk::offline(kit, client, |desk| {
        share_a_server(desk);
        desk.model.begin(&[]);
        desk.run_client("~/project", client.session_arguments()).ok();
        let told = desk.model.end().last_request;
        assert!(told.contains(COMMAND), "{told}");
        if client == RealClient::ClaudeCode {
            desk.run_client("~/project", "mcp list").says(COMMAND);
        }

        desk.w.run("addon apply -y").ok();
        let echo = Call { arguments: json!({ "text": "swordfish" }), ..Call::to("shared", "echo") };
        let results = desk.session("~/project", &[echo]);
        assert!(results[0].contains("swordfish"), "{results:?}");
    });
}

/// Imports the project's own server, and then leaves Stockade with no state at all.
fn share_a_server(Desk { w, client, .. }: &Desk) {
    w.place_mock("~/project/server");
    let entry = match client {
        RealClient::Codex => "[mcp_servers.shared]\ncommand = './server'".to_owned(),
        RealClient::Opencode => {
            json!({ "mcp": { "shared": { "type": "local", "command": ["./server"] } } }).to_string()
        }
        _ => json!({ "mcpServers": { "shared": { "command": "./server" } } }).to_string(),
    };
    let file = client.project_file();
    w.write(file, &entry);
    w.finish("git add", w.command("git").args(["add", "."])).ok();
    w.run(&format!("import {file} -y")).ok().says("Wrote ~/project/stockade.lock");
    for folder in ["~/.config/stockade", "~/.local/share/stockade"] {
        std::fs::remove_dir_all(w.path(folder)).unwrap();
    }
}
