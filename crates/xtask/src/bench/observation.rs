//! What an addon pays for `explain`, with which the keeper observes each path that the addon uses.

use std::time::Instant;

use serde_json::{Value, json};
use stockade_testkit::{Client, World};

use super::measure::{ROUNDS, medians, micros};
use super::setup::Setup;
use super::table::{Table, Target};
use crate::system::{registry_settings, require};

const FILES: usize = 50_000;
const FILES_PER_FOLDER: usize = 50;

/// The rows, in the order in which [`time_calls`] returns their times.
const ROWS: [(&str, Target); 3] = [
    ("The Node filesystem server's start, observed", Target::AtMost(1.15)),
    ("Its search of 50,000 names, observed", Target::None),
    ("`grep` in 50,000 files, observed", Target::None),
];

pub(super) fn run(setup: &Setup, table: &mut Table) {
    require("npm", &["npm", "--version"]);
    let mut w = setup.fresh_world();
    w.env.extend(registry_settings());
    if let Ok(path) = std::env::var("PATH") {
        w.env.insert("PATH".into(), path);
    }
    w.run("addon add filesystem --name observed -y").ok();
    w.run("addon add filesystem --name unobserved -y").ok();
    w.run("config set gateway.servers.unobserved.explain false").ok();
    for index in 0..FILES {
        w.write(&format!("~/project/{}/{index}.txt", index / FILES_PER_FOLDER), "some text\n");
    }
    for (name, explain) in [("reads-observed", true), ("reads-unobserved", false)] {
        w.run(&format!("addon add --name {name} --allow-read . -y -- MOCK")).ok();
        w.run(&format!("config set gateway.servers.{name}.explain {explain}")).ok();
    }

    let mut rounds = Vec::new();
    for _ in 0..ROUNDS {
        rounds.push([time_calls(&w, "observed"), time_calls(&w, "unobserved")]);
    }
    for (row, (title, target)) in ROWS.into_iter().enumerate() {
        let times =
            medians(rounds.iter().map(|[observed, unobserved]| [observed[row], unobserved[row]]));
        table.compare(title, times, "ms", "unobserved", target);
    }
}

/// Times three calls on a new gateway. The first call includes the addon's start.
fn time_calls(w: &World, addon: &str) -> [f64; 3] {
    let client = &mut w.serve("");
    let search = json!({ "path": w.path("~/project"), "pattern": "**/49999.txt" });
    let grep = json!({ "text": "grep\n-rc\nsome\n--include=*.txt\n." });
    [
        call_millis(client, &format!("{addon}__list_allowed_directories"), json!({}), "project"),
        call_millis(client, &format!("{addon}__search_files"), search, "49999"),
        call_millis(client, &format!("reads-{addon}__exec"), grep, "49999"),
    ]
}

fn call_millis(client: &mut Client, tool: &str, arguments: Value, expected: &str) -> f64 {
    let started = Instant::now();
    assert!(client.text(tool, arguments).contains(expected));
    micros(started.elapsed()) / 1000.0
}
