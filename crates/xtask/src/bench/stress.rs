//! A million calls, while half of the addons die, hang and flood.

use std::collections::HashMap;
use std::fs;
use std::ops::Range;
use std::time::Duration;

use serde_json::json;
use stockade_testkit::{Client, children_of, eventually, is_error, kill, text};

use super::inputs::pseudo_random;
use super::measure::memory_kib;
use super::setup::{ADDONS, Setup, xtask_path};
use super::table::{Row, Table};

const CALLS: usize = 1_000_000;
const IN_FLIGHT: usize = 256;
/// Only the addons with a number below this are told to misbehave.
const FAULTY_ADDONS: usize = ADDONS / 2;
const CALLS_PER_FAULT: usize = 4000;
const FAULTS: [&str; 4] = ["die", "ignore", "flood", "stall"];

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let w = setup.fresh_world();
    let xtask = xtask_path();
    for addon in 0..ADDONS {
        w.run(&format!("addon add --name a{addon} -y -- '{xtask}' unruly-server")).ok();
        if addon < FAULTY_ADDONS {
            w.run(&format!("config set gateway.servers.a{addon}.call_timeout_secs 1")).ok();
        }
    }
    let mut client = w.serve("");
    let mut tally = Tally::default();
    let mut footprints = Vec::new();
    for fifth in 0..5 {
        tally.make_calls(&mut client, fifth * CALLS / 5..(fifth + 1) * CALLS / 5);
        footprints.push(Footprint::measure(&mut client));
    }
    // The gateway must also clean up after a process that is killed from outside.
    for child in children_of(client.pid()) {
        kill(child);
    }
    let first = &footprints[0];
    let last = Footprint::measure(&mut client);

    let Tally { wrong, expected_errors, .. } = tally;
    table.print(Row {
        measure: "A million calls to 20 addons, 10 in trouble",
        stockade: &format!(
            "{wrong} wrong or missing; {expected_errors} errors from those in trouble"
        ),
        target: "none wrong",
        is_missed: wrong > 0,
        ..Row::default()
    });
    table.print(Row {
        measure: "The gateway's own memory then",
        stockade: &format!("{} KiB", last.memory_kib),
        beside: &format!("{} KiB (after a fifth)", first.memory_kib),
        target: "≤ +4 MiB",
        is_missed: last.memory_kib > first.memory_kib + 4096,
        ..Row::default()
    });
    table.print(Row {
        measure: "Its descriptors and children",
        stockade: &format!("{}, {}", last.descriptors, last.children),
        beside: &format!("{}, {} (after a fifth)", first.descriptors, first.children),
        target: "equal",
        is_missed: last.descriptors != first.descriptors || last.children != first.children,
        ..Row::default()
    });
}

#[derive(Default)]
struct Tally {
    open_calls: HashMap<usize, OpenCall>,
    /// Counts the calls to a faulty addon that got an error which names that addon.
    expected_errors: usize,
    wrong: usize,
}

struct OpenCall {
    addon: usize,
    text: String,
}

impl Tally {
    /// Makes one call with each id, and waits for every answer.
    fn make_calls(&mut self, client: &mut Client, ids: Range<usize>) {
        for id in ids {
            let mut addon = pseudo_random(id) % ADDONS;
            let mut order = "echo";
            if id % CALLS_PER_FAULT == 0 {
                addon %= FAULTY_ADDONS;
                order = FAULTS[id / CALLS_PER_FAULT % FAULTS.len()];
            }
            let text = format!("{id} {order}");
            client.start_call(id, &format!("a{addon}__echo"), json!({ "text": text }));
            self.open_calls.insert(id, OpenCall { addon, text });
            if self.open_calls.len() == IN_FLIGHT {
                self.receive(client);
            }
        }
        while !self.open_calls.is_empty() {
            self.receive(client);
        }
    }

    /// Counts one answer. If an answer is missing, the client's timeout ends the run with a panic.
    fn receive(&mut self, client: &mut Client) {
        let answer = client.receive();
        client.notifications.clear();
        let call = answer["id"].as_u64().and_then(|id| self.open_calls.remove(&(id as usize)));
        let Some(call) = call else {
            self.wrong += 1;
            return;
        };
        if !is_error(&answer) {
            if text(&answer) != call.text {
                self.wrong += 1;
            }
        } else if call.addon < FAULTY_ADDONS
            && text(&answer).contains(&format!("`a{}`", call.addon))
        {
            self.expected_errors += 1;
        } else {
            self.wrong += 1;
        }
    }
}

/// The resources that the gateway holds.
struct Footprint {
    /// Only private, anonymous memory is counted.
    memory_kib: u64,
    descriptors: usize,
    children: usize,
}

impl Footprint {
    /// Waits until every addon runs again, so that two footprints can be compared.
    fn measure(client: &mut Client) -> Self {
        // A busy addon's paths are watched through a descriptor, which goes at its first call after
        // a quiet spell. The later rounds are those calls.
        for _ in 0..3 {
            for addon in 0..ADDONS {
                eventually("the addon is back", || {
                    !is_error(&client.call(&format!("a{addon}__echo"), json!({ "text": "" })))
                });
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        // The audit log's last batch holds a file open for a moment.
        std::thread::sleep(Duration::from_secs(1));
        Self {
            descriptors: fs::read_dir(format!("/proc/{}/fd", client.pid())).unwrap().count(),
            memory_kib: memory_kib(client.pid(), "Anonymous:"),
            children: children_of(client.pid()).len(),
        }
    }
}
