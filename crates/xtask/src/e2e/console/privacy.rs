//! With the console and the agent under two accounts, neither a locked file's content nor a value
//! that the person types appears anywhere but on the console's screen.

use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};
use stockade_testkit::{Client, Terminal, User, World, children_of, text};

use crate::e2e::kit::{Kit, Python};

const CONTENT: &str = "confidential-content";
const VALUE: &str = "typed-by-the-human";

const ROGUE_KEYS: &str = "protocol = 2
question = '${x}?'
detail = true
inputs = [{ name = 'x', kind = 'text', max_bytes = 99 }]
limits = { cpu_s = 9, memory = '64MiB', timeout_s = 9 }";

pub(crate) fn two_accounts(kit: &Kit) {
    let owner = kit.world(User::Ordinary, Python::Pip);
    let agent_world = kit.world(User::Second, Python::Pip);
    let socket = owner.path("~/run/c.sock");
    let file = owner.write("~/locked/a.txt", &format!("tell {CONTENT}\n{VALUE}"));
    owner.finish("chmod", owner.command("chmod").arg("700").arg(owner.path("~/locked"))).ok();
    owner.run("console source add s ~/locked").ok();
    owner.write("~/locked/slow", "sleep 500");
    owner.place_rogue("~/rogue", ROGUE_KEYS);
    for w in [&owner, &agent_world] {
        w.run(&format!("config set console.socket {}", socket.display())).ok();
    }
    let mut console = owner.in_terminal("console --dev-oracle ~/rogue");
    console.answer("Waiting for plans", ":results");
    agent_world.finish("cat", agent_world.command("cat").arg(file)).fails_with("Permission denied");
    agent_world.run("call locked_status").fails_with("E_NOT_ALLOWED");
    owner.run(&format!("config set console.agents {} -y", User::Second.id().unwrap())).ok();

    let mut agent = Agent { client: agent_world.serve(""), replies: String::new() };
    let pids = [console.pid(), agent.client.pid()];
    let processes =
        watch_processes_during(pids, || use_each_tool(&mut agent, &mut console, &owner));
    agent.client.close();

    // These are the controls: both texts passed through the oracle, and an oracle's process was
    // seen.
    assert!(console.screen().contains(CONTENT) && console.screen().contains(VALUE));
    assert!(processes.contains("plugin\0LOCKFILE_PLUGIN_PROTOCOL=2\0"), "{processes}");
    let logs = unlocked_files(&owner);
    let agent_files = unlocked_files(&agent_world);
    assert!(logs.contains("\"event\":\"answer\""));
    for (place, text) in [
        ("replies", agent.replies),
        ("processes", processes),
        ("logs", logs),
        ("agent's files", agent_files),
    ] {
        assert!(!text.contains(CONTENT) && !text.contains(VALUE), "in the {place}");
    }
}

/// A client that keeps every reply.
struct Agent {
    client: Client,
    replies: String,
}

impl Agent {
    fn call(&mut self, verb: &str, arguments: Value) -> Value {
        let answer = self.client.call(&format!("locked_{verb}"), arguments);
        self.replies += &answer.to_string();
        serde_json::from_str(text(&answer)).unwrap()
    }
}

fn use_each_tool(agent: &mut Agent, console: &mut Terminal, owner: &World) {
    for verb in ["status", "sources", "oracles"] {
        agent.call(verb, json!({}));
    }
    let inputs = json!({ "text.contains.needle": "${v}", "test.rogue.x": "${v}" });
    let oracles = ["text.contains", "test.rogue"];
    for (key, typed, found) in [("a.txt", format!("y\n{VALUE}"), 1), ("slow", "y".into(), 0)] {
        let plan = json!({ "source": "s", "key": key, "oracles": oracles, "inputs": inputs });
        let planned = agent.call("plan", plan);
        let screen = console.answer("Approve?", &typed);
        assert!(screen.contains("uid 54322") && !screen.contains("can also read"), "{screen}");

        let outcome = agent.call("run", json!({ "plan_id": planned["plan_id"] }));
        let answers = &outcome["answers"];
        assert_eq!([&answers[0]["result"], &answers[1]["result"]], [found, 1]);

        // The agent's handle does not work for another account.
        let handle = outcome["handle"].as_str().unwrap();
        owner.run(&format!("call locked_answers handle={handle}")).fails_with("E_HANDLE_EXPIRED");
        for verb in ["answers", "release"] {
            agent.call(verb, json!({ "handle": handle }));
        }
    }
}

/// Joins the contents of all files in a home, except for the locked files.
fn unlocked_files(w: &World) -> String {
    let mut contents = String::new();
    for (path, content) in w.snapshot() {
        if !path.starts_with(w.path("~/locked")) {
            contents += &String::from_utf8_lossy(&content);
        }
    }
    contents
}

/// Returns the arguments and variables that these processes and their children had while `work`
/// ran.
fn watch_processes_during(pids: [u32; 2], work: impl FnOnce()) -> String {
    let is_over = AtomicBool::new(false);
    thread::scope(|scope| {
        let watcher = scope.spawn(|| watch_processes(pids, &is_over));
        // The watcher must be stopped even after a panic, or the scope would wait forever.
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        is_over.store(true, Ordering::SeqCst);
        if let Err(payload) = result {
            panic::resume_unwind(payload);
        }
        watcher.join().unwrap()
    })
}

fn watch_processes(pids: [u32; 2], is_over: &AtomicBool) -> String {
    let mut seen = BTreeSet::new();
    while !is_over.load(Ordering::SeqCst) {
        for pid in pids.into_iter().flat_map(children_of).chain(pids) {
            let read = |name| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
            seen.insert(read("cmdline") + &read("environ"));
        }
        thread::sleep(Duration::from_millis(1));
    }
    seen.into_iter().collect()
}
