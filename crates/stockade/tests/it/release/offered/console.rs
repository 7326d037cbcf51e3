//! The console's commands, what its `locked_*` tools answer, and its audit records.

use std::thread;

use serde_json::{Value, json};
use stockade_testkit::{Client, Terminal};

use super::oracles::ROGUE_KEYS;
use super::scenario::Scenario;
use crate::release::console;

#[test]
fn nothing_is_gone_from_the_consoles_commands() {
    let mut s = Scenario::new();
    s.step("console source add");
    console::add_source(&s.w);
    s.ok("console source list", "console source list --json");
    s.run("ask (no console runs)", "ask tickets/letter.txt file.non-empty --json");
    s.step("console enroll");
    console::enroll(&s.w, "alex");

    s.step("ask");
    let running = console::start(&s.w, "");
    let mut approver = console::start_approver(&s.w);
    let line = "ask tickets/letter.txt text.contains --input text.contains.needle=${word} \
        --intent from-a-shell --json";
    let asked = thread::scope(|scope| {
        let asking = scope.spawn(|| s.w.run(line));
        console::decide(&mut approver, "from-a-shell", "y\nreader");
        asking.join().unwrap()
    });
    s.note_exit_status(&asked);
    s.note_json_output(&asked);
    drop(approver);
    drop(running);

    s.ok("console enroll (--remove)", "console enroll alex --remove");
    s.ok("console source remove", "console source remove tickets -y");
    s.check_against_releases("console");
}

#[test]
fn nothing_is_gone_from_the_locked_tools() {
    let mut s = Scenario::new();
    console::add_source(&s.w);
    s.w.place_rogue("~/rogue", ROGUE_KEYS);
    s.w.write("~/locked/abort", "abort");

    // The gateway writes its records in batches, so one step has to span its whole life.
    s.step("serve (with a console)");
    let mut terminal = console::start(&s.w, "--dev-oracle ~/rogue");
    let mut agent = s.w.serve("");
    note_answers(&mut s, &mut agent, &mut terminal);
    note_refusals(&mut s, &mut agent, &mut terminal);
    agent.close();
    drop(terminal);

    s.check_against_releases("locked_tools");
}

fn note_answers(s: &mut Scenario, agent: &mut Client, terminal: &mut Terminal) {
    note_call(s, agent, "locked_sources", json!({}));
    note_call(s, agent, "locked_oracles", json!({}));

    // `plugins` is another name for `oracles`. Here one answers, one exits and one is killed.
    let oracles = ["file.non-empty", "pdf.truncated", "test.rogue"];
    let plan =
        json!({ "source": "tickets", "key": "abort", "plugins": oracles, "intent": "first" });
    let planned = note_call(s, agent, "locked_plan", plan);
    let plan_id = &planned["plan_id"];
    note_call(s, agent, "locked_run", json!({ "plan_id": plan_id, "wait_secs": 0 }));
    note_call(s, agent, "locked_status", json!({}));
    console::decide(terminal, "first", "y");
    let answered = note_call(s, agent, "locked_run", json!({ "plan_id": plan_id }));

    let handle = json!({ "handle": answered["handle"] });
    note_call(s, agent, "locked_status", json!({}));
    note_call(s, agent, "locked_answers", handle.clone());
    note_call(s, agent, "locked_release", handle);
}

fn note_call(s: &mut Scenario, agent: &mut Client, tool: &str, arguments: Value) -> Value {
    let answer = console::call(agent, tool, arguments);
    s.note_types(&format!("{tool} returns"), &answer);
    answer
}

fn note_refusals(s: &mut Scenario, agent: &mut Client, terminal: &mut Terminal) {
    let plan_with = |field: &str, value: Value| {
        let mut plan = console::plan("refused-at-once", &["text.contains"]);
        plan["inputs"] = json!({ "text.contains.needle": "${word}" });
        plan[field] = value;
        plan
    };
    let literal = json!({ "text.contains.needle": "reader" });
    for (case, tool, arguments) in [
        ("no oracle", "locked_plan", plan_with("oracles", json!([]))),
        ("an unknown oracle", "locked_plan", plan_with("oracles", json!(["test.absent"]))),
        ("an unknown source", "locked_plan", plan_with("source", json!("absent"))),
        ("a key outside the source", "locked_plan", plan_with("key", json!("../letter.txt"))),
        ("a literal input", "locked_plan", plan_with("inputs", literal)),
        ("an unbound input", "locked_plan", plan_with("inputs", json!({}))),
        ("an unknown plan", "locked_run", json!({ "plan_id": "pl_absent" })),
        ("an unknown handle", "locked_answers", json!({ "handle": "f_absent" })),
    ] {
        let refusal = console::call(agent, tool, arguments);
        note_refusal(s, case, &refusal);
    }

    let declined = console::plan("to-be-declined", &["file.non-empty"]);
    let refusal = console::ask(agent, terminal, declined, "n a reason");
    note_refusal(s, "a declined plan", &refusal);

    let mut missing = console::plan("about-a-missing-file", &["file.non-empty"]);
    missing["key"] = "absent.txt".into();
    let refusal = console::ask(agent, terminal, missing, "y");
    note_refusal(s, "a missing file", &refusal);
}

fn note_refusal(s: &mut Scenario, case: &str, refusal: &Value) {
    s.note_types("refuses with", refusal);
    s.note(format!("refuses {case} with {} and {}", refusal["code"], refusal["retry"]));
}
