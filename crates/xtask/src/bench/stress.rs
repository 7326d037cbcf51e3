//! A million calls, while half of the addons die, hang and flood.

use std::collections::HashMap;
use std::fs;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_testkit::{Client, children_of, eventually, is_error, kill, text};

use super::{ADDONS, Bench, kibibytes, scattered};

const CALLS: usize = 1_000_000;
const IN_FLIGHT: usize = 256;
const TROUBLE_EVERY: usize = 4000;

#[derive(Default)]
struct Tally {
    open: HashMap<usize, (usize, String)>,
    /// Calls to an addon in trouble that got an error which names that addon.
    failed: usize,
    wrong: usize,
}

impl Tally {
    /// A missing answer ends the run, when the client's patience does.
    fn receive(&mut self, client: &mut Client) {
        let answer: Value = client.receive();
        client.notifications.clear();
        match answer["id"].as_u64().and_then(|id| self.open.remove(&(id as usize))) {
            Some((_, sent)) if !is_error(&answer) && text(&answer) == sent => {}
            Some((addon, _))
                if addon < ADDONS / 2
                    && is_error(&answer)
                    && text(&answer).contains(&format!("`a{addon}`")) =>
            {
                self.failed += 1
            }
            _ => self.wrong += 1,
        }
    }

    fn run(&mut self, client: &mut Client, ids: std::ops::Range<usize>) {
        for id in ids {
            let (mut addon, mut order) = (scattered(id) % ADDONS, "echo");
            if id % TROUBLE_EVERY == 0 {
                addon %= ADDONS / 2;
                order = ["die", "ignore", "flood", "stall"][id / TROUBLE_EVERY % 4];
            }
            let sent = format!("{id} {order}");
            client.start_call(id, &format!("a{addon}__echo"), json!({ "text": sent }));
            self.open.insert(id, (addon, sent));
            if self.open.len() == IN_FLIGHT {
                self.receive(client);
            }
        }
        while !self.open.is_empty() {
            self.receive(client);
        }
    }
}

/// Private memory in KiB, descriptors and children, once every addon runs again.
fn footprint(client: &mut Client) -> [u64; 3] {
    for addon in 0..ADDONS {
        eventually("the addon is back", || {
            !is_error(&client.call(&format!("a{addon}__echo"), json!({ "text": "" })))
        });
    }
    // The audit log's last batch holds a file open.
    std::thread::sleep(Duration::from_secs(1));
    let descriptors = fs::read_dir(format!("/proc/{}/fd", client.pid())).unwrap().count();
    [
        kibibytes(client.pid(), "Anonymous:"),
        descriptors as u64,
        children_of(client.pid()).len() as u64,
    ]
}

impl Bench {
    pub(super) fn stress(&mut self) {
        let (w, own) = (self.fresh_world(), std::env::current_exe().unwrap());
        for addon in 0..ADDONS {
            w.run(&format!("addon add --name a{addon} -y -- '{}' unruly-server", own.display()))
                .ok();
            if addon < ADDONS / 2 {
                w.run(&format!("config set gateway.servers.a{addon}.call_timeout_secs 1")).ok();
            }
        }
        let (mut client, mut tally) = (w.serve(""), Tally::default());
        let fifths = Vec::from_iter((0..5).map(|fifth| {
            tally.run(&mut client, fifth * CALLS / 5..(fifth + 1) * CALLS / 5);
            footprint(&mut client)
        }));
        // What is killed from outside is cleared away too.
        children_of(client.pid()).into_iter().for_each(kill);
        let ([memory, descriptors, children], last) = (fifths[0], footprint(&mut client));

        let outcome = format!(
            "{} wrong or missing; {} errors from those in trouble",
            tally.wrong, tally.failed
        );
        self.row(
            ["A million calls to 20 addons, 10 in trouble", &outcome, "", "", "none wrong"],
            tally.wrong == 0,
        );
        let (end, start) = (format!("{} KiB", last[0]), format!("{memory} KiB (after a fifth)"));
        self.row(
            ["The gateway's own memory then", &end, &start, "", "≤ +4 MiB"],
            last[0] <= memory + 4096,
        );
        let (end, start) = (
            format!("{}, {}", last[1], last[2]),
            format!("{descriptors}, {children} (after a fifth)"),
        );
        self.row(
            ["Its descriptors and children", &end, &start, "", "equal"],
            last[1..] == [descriptors, children],
        );
    }
}
