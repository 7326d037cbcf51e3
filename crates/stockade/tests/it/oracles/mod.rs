//! Oracles, and the console that runs them for agents.

mod approval;
mod authoring;
mod budget;
mod bundled;
mod console;
mod encodings;
mod finding;
mod fixtures;
mod keyless;
mod manifest;
mod marketplace;
mod repeats;
mod runtime;
mod stand_in;

use serde_json::{Value, json};
use stockade_testkit::{Client, Terminal, World};

/// The manifest keys of a rogue oracle that has neither an input nor a detail.
const PLAIN: &str = "protocol = 1\nquestion = 'Is it so?'\nlimits = { cpu_s = 20, memory = '256MiB', timeout_s = 60 }";
/// The manifest keys of a rogue oracle that has an input and a detail.
const WITH_INPUT: &str = "protocol = 2\nquestion = 'Is it ${x}?'\ndetail = true
inputs = [{ name = 'x', kind = 'text', max_bytes = 20 }]
limits = { cpu_s = 20, memory = '256MiB', timeout_s = 60 }";

/// A console over the source `s`, with the rogue oracle, and an agent behind the gateway.
struct Scene {
    console: Terminal,
    agent: Client,
    w: World,
}

impl Scene {
    /// `settings` holds the config's `[console]` keys, and `rogue_keys` the rogue oracle's manifest
    /// keys.
    fn new(settings: &str, rogue_keys: &str) -> Self {
        let w = crate::world();
        w.write(crate::CONFIG, &format!("[console]\n{settings}\n"));
        w.write("~/locked/a.txt", "dear Zoë,\n");
        w.run("console source add s ~/locked").ok();
        w.place_rogue("~/rogue", rogue_keys);
        Self { console: Self::start_console(&w), agent: w.serve(""), w }
    }

    fn start_console(w: &World) -> Terminal {
        let mut console = w.in_terminal("console --dev-oracle ~/rogue");
        console.shows("Waiting for plans");
        console
    }

    fn call(&mut self, verb: &str, arguments: Value) -> Value {
        let answer = self.agent.call(&format!("locked_{verb}"), arguments);
        serde_json::from_str(stockade_testkit::text(&answer)).unwrap()
    }

    /// Submits a plan. `file` is a key or a handle.
    fn plan(&mut self, file: &str, oracles: &[&str], inputs: Value) -> Value {
        let mut plan = if file.starts_with("f_") {
            json!({ "handle": file })
        } else {
            json!({ "source": "s", "key": file })
        };
        plan["oracles"] = json!(oracles);
        plan["inputs"] = inputs;
        self.call("plan", plan)
    }

    fn outcome(&mut self, planned: &Value) -> Value {
        assert_eq!(planned["status"], "pending", "{planned}");
        self.call("run", json!({ "plan_id": planned["plan_id"] }))
    }

    /// Submits, approves and runs a plan. Returns the outcome, and what the console showed about
    /// the plan.
    fn ask(&mut self, file: &str, oracles: &[&str]) -> (Value, String) {
        let planned = self.plan(file, oracles, json!({}));
        let screen = self.console.answer("Approve?", "y");
        (self.outcome(&planned), screen)
    }
}

#[track_caller]
fn results(outcome: &Value) -> Value {
    outcome["answers"]
        .as_array()
        .unwrap_or_else(|| panic!("{outcome}"))
        .iter()
        .map(|answer| answer["result"].clone())
        .collect()
}
