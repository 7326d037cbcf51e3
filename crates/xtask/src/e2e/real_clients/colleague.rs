//! In a clone whose file runs Stockade, a colleague's client learns of the one command to run.

use serde_json::json;

use super::client::RealClient;
use super::desk::Desk;
use super::model::Call;
use super::reporter;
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

        // The model stands in for a person in another terminal, so that the session stays open.
        let apply = client.shell("stockade addon apply -y; sleep 3");
        let mut calls = vec![apply, Call::to("shared", "report")];
        if client == RealClient::Codex {
            // It keeps its first list of tools until it is restarted.
            let applied = desk.session("~/project", &[calls.remove(0)]).concat();
            assert!(!applied.contains("warning"), "{applied}");
        }
        let results = desk.session("~/project", &calls);
        let report = reporter::parse(results.last().unwrap());
        assert_eq!(report["folder"], desk.w.expand("~/project"));
    });
}

/// Imports the project's own server, and then leaves Stockade with no state at all.
fn share_a_server(Desk { w, client, .. }: &Desk) {
    reporter::place(w);
    let script = w.read("~/servers/reporter.py");
    w.write_bytes("~/project/reporter.py", script.as_bytes());
    let entry = match client {
        RealClient::Codex => {
            "[mcp_servers.shared]\ncommand = 'python3'\nargs = ['reporter.py']".to_owned()
        }
        RealClient::Opencode => {
            let entry = json!({ "type": "local", "command": ["python3", "reporter.py"] });
            json!({ "mcp": { "shared": entry } }).to_string()
        }
        _ => {
            let entry = json!({ "command": "python3", "args": ["reporter.py"] });
            json!({ "mcpServers": { "shared": entry } }).to_string()
        }
    };
    let file = client.project_file();
    w.write(file, &entry);
    w.finish("git add", w.command("git").args(["add", "."])).ok();
    w.run(&format!("import {file} -y")).ok().says("Wrote ~/project/stockade.lock");
    for folder in ["~/.config/stockade", "~/.local/share/stockade"] {
        std::fs::remove_dir_all(w.path(folder)).unwrap();
    }
}
