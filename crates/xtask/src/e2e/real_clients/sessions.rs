//! The gateways that one run of a client starts share a session, and the next run has another.

use serde_json::Value;

use super::client::RealClient;
use super::desk::Desk;
use super::model::Call;
use super::reporter::{self, COMMAND};
use crate::e2e::kit::Kit;

const SERVERS: [&str; 2] = ["personal", "shared"];

pub(crate) fn check(kit: &Kit, client: RealClient) {
    Desk::offline(kit, client, |desk| {
        reporter::place(&desk.w);
        let flags = match client {
            RealClient::ClaudeCode => "-s user --",
            RealClient::Gemini => "-s user",
            RealClient::Codex | RealClient::Opencode => "--",
        };
        for name in SERVERS {
            desk.run_client("~/project", &format!("mcp add {name} {flags} {COMMAND} {name}")).ok();
        }
        desk.stockade("import", "-y").says("Moved 2 servers");
        for _ in 0..2 {
            let results = desk.session("~/project", &SERVERS.map(|name| Call::to(name, "report")));
            for (name, result) in SERVERS.iter().zip(&results) {
                assert!(result.contains(&format!("\"{name}\"")), "{result}");
            }
        }

        let log = desk.w.run("log --event call --json").ok().stdout;
        let calls: Vec<Value> = log.lines().map(|line| line.parse().unwrap()).collect();
        let [first, second, third, fourth] = &calls[..] else { panic!("{}", desk.w.run("log")) };
        assert_eq!(first["session"], second["session"], "{log}");
        assert_eq!(third["session"], fourth["session"], "{log}");
        assert_ne!(first["session"], third["session"], "{log}");
        assert!(calls.iter().all(|call| call["client"].is_string()), "{log}");
    });
}
