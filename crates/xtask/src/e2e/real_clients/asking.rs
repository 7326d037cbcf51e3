//! A call that waits for a person, on the screens of the clients that ask, and beside the others.

use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use serde_json::json;
use stockade_testkit::{World, eventually};

use super::client::RealClient;
use super::desk::Desk;
use super::model::Call;
use super::roots::FILESYSTEM;
use super::screen::Screen;
use crate::e2e::kit::Kit;

/// A client on a busy machine takes long to start.
const TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) fn check(kit: &Kit, client: RealClient) {
    let install = |w: &World| {
        w.run(&format!(
            "addon add npm:{FILESYSTEM} --name fs --allow-write ~/project -y -- ~/project"
        ))
        .ok();
    };
    Desk::offline_after(kit, client, install, |desk| {
        desk.w.run("config set tools.ask @destructive").ok();
        desk.stockade("connect", "");
        // After its first answer, each call meets the flow rule too.
        desk.w.run("config set gateway.servers.fs.labels private,untrusted,outward").ok();
        desk.w.run("config set flow.mode ask").ok();
        let long = "x ".repeat(100);
        let files = [("refused", "x"), ("allowed", "x"), ("leaked", &long)];
        let calls = files.map(|(path, content)| Call {
            arguments: json!({ "path": path, "content": content }),
            ..Call::to("fs", "write_file")
        });
        let results = match client {
            RealClient::ClaudeCode | RealClient::Codex => on_its_screen(desk, &calls),
            RealClient::Gemini | RealClient::Opencode => in_a_terminal(desk, &calls),
        };
        assert!(
            results[0].contains("the user denied it") && results[1].contains("wrote to allowed"),
            "{results:?}"
        );
        assert!(!desk.w.path("~/project/refused").exists());
        assert!(desk.w.path("~/project/allowed").exists());
        assert!(!desk.w.path("~/project/leaked").exists());
    });
}

fn on_its_screen(desk: &Desk, calls: &[Call]) -> Vec<String> {
    let w = &desk.w;
    let (command, decline, accept): (_, &[_], &[_]) = if desk.client == RealClient::ClaudeCode {
        let mut config = w.read_json(desk.client.user_file());
        config["customApiKeyResponses"] = json!({ "approved": ["dummy"] });
        w.write(desk.client.user_file(), &config.to_string());
        ("claude --permission-mode default", &["Enter", "Right", "Enter"], &["Enter", "Enter"])
    } else {
        // Codex would otherwise ask by itself first.
        let command = "codex -c mcp_servers.stockade.default_tools_approval_mode=approve";
        (command, &["F6"], &["Enter"])
    };
    desk.model.begin(calls);
    let screen = Screen::start(w, command);
    wait_until("the client has its gateway", || {
        w.run("status --json").ok().json()["sessions"][0]["client"].is_string()
    });
    screen.shows("for shortcuts");
    screen.press(&["g", "o", "Enter"]);
    for (file, keys) in [("refused", decline), ("allowed", accept)] {
        screen.shows(&format!(
            "[stockade] Allow addon fs to run `write_file` with \
             `{{\"path\": \"{file}\", \"content\": \"x\"}}`? \
             Why: tools.ask in config.toml has `@destructive`."
        ));
        assert!(!w.path(&format!("~/project/{file}")).exists());
        screen.press(keys);
    }
    // These arguments are too long for Claude Code, which clips the message.
    screen.shows("[stockade] This session took in");
    screen.shows("would send its arguments out.");
    screen.shows(r#"`{"path": "leaked", "content": "x x x"#);
    screen.shows("This call to fs (`write_file`)");
    screen.press(decline);
    eventually("the model has all results", || desk.model.result_count() == calls.len());
    desk.model.end().results
}

fn in_a_terminal(desk: &Desk, calls: &[Call]) -> Vec<String> {
    let w = &desk.w;
    thread::scope(|scope| {
        scope.spawn(|| {
            w.run(&format!("requests deny {}", id_of(w, "refused"))).ok();
            let mut terminal = w.in_terminal(&format!("requests allow {}", id_of(w, "allowed")));
            let question = terminal.answer("[y/N]", "y");
            assert!(question.contains(r#""path": "allowed""#), "{question}");
            terminal.exits(0);
            w.run(&format!("requests deny {}", id_of(w, "leaked"))).ok();
        });
        desk.session("~/project", calls)
    })
}

/// Waits for the call that would write this file.
fn id_of(w: &World, file: &str) -> String {
    let mut call = json!({});
    wait_until("the call waits", || {
        call = w.run("requests --json").ok().json()[0].clone();
        call["arguments"].as_str().is_some_and(|arguments| arguments.contains(file))
    });
    assert_eq!(call["via"], "terminal");
    call["id"].as_str().unwrap().to_owned()
}

fn wait_until(what: &str, mut is_true: impl FnMut() -> bool) {
    let deadline = Instant::now() + TIMEOUT;
    while !is_true() {
        assert!(Instant::now() < deadline, "timed out before {what}");
        sleep(Duration::from_millis(500));
    }
}
