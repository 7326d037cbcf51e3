//! Plays the human at the console without reading its prompts, so that they can be reworded.

use std::os::unix::net::UnixStream;

use serde_json::{Value, json};
use stockade_testkit::{Client, Terminal, World, eventually};

const SOCKET: &str = "~/console.sock";
const PASSPHRASE: &str = "a made-up passphrase";

/// Locks `~/locked` as the source `tickets`, with one file in it.
pub(super) fn add_source(w: &World) {
    w.write("~/locked/letter.txt", "Dear reader,\n");
    w.run("console source add tickets ~/locked").ok();
    w.run(&format!("config set console.socket {SOCKET}")).ok();
}

pub(super) fn enroll(w: &World, name: &str) {
    let mut terminal = w.in_terminal(&format!("console enroll {name}"));
    terminal.press(&format!("{PASSPHRASE}\n{PASSPHRASE}\n"));
    terminal.exits(0);
}

pub(super) fn start(w: &World, flags: &str) -> Terminal {
    let console = w.in_terminal(&format!("console {flags}"));
    for socket in [SOCKET.to_owned(), format!("{SOCKET}.approve")] {
        eventually("the console listens", || {
            assert!(stockade_testkit::is_running(console.pid()), "{}", console.screen());
            UnixStream::connect(w.path(&socket)).is_ok()
        });
    }
    console
}

/// Starts `console approve` with the key that [`enroll`] made.
pub(super) fn start_approver(w: &World) -> Terminal {
    let mut approver = w.in_terminal("console approve");
    approver.press(&format!("{PASSPHRASE}\n"));
    approver
}

/// Types `decision` once the plan with this intent shows. Anything typed earlier is discarded.
pub(super) fn decide(terminal: &mut Terminal, intent: &str, decision: &str) {
    eventually("the plan is shown", || {
        assert!(stockade_testkit::is_running(terminal.pid()), "{}", terminal.screen());
        terminal.screen().contains(intent)
    });
    terminal.press(&format!("{decision}\n"));
}

/// Calls a `locked_*` tool, whose text is JSON.
pub(super) fn call(agent: &mut Client, tool: &str, arguments: Value) -> Value {
    let answer = agent.call(tool, arguments);
    let text = stockade_testkit::text(&answer);
    serde_json::from_str(text).unwrap_or_else(|_| panic!("{tool} answered {answer}"))
}

/// Submits a plan, types the decision on it, and returns what `locked_run` answers.
pub(super) fn ask(
    agent: &mut Client,
    terminal: &mut Terminal,
    plan: Value,
    decision: &str,
) -> Value {
    let intent = plan["intent"].as_str().unwrap().to_owned();
    let planned = call(agent, "locked_plan", plan);
    assert_eq!(planned["status"], "pending", "{planned}");
    decide(terminal, &intent, decision);
    call(agent, "locked_run", json!({ "plan_id": planned["plan_id"] }))
}

/// A plan about the file that [`add_source`] locked. Each plan needs an intent of its own.
pub(super) fn plan(intent: &str, oracles: &[&str]) -> Value {
    json!({ "source": "tickets", "key": "letter.txt", "oracles": oracles, "intent": intent })
}
