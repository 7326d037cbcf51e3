//! What confinement costs a program that opens many files, and a launch in a crowded home.

use std::time::Instant;

use serde_json::json;
use stockade_testkit::{Client, World};

use super::measure::{ROUNDS, medians, micros, micros_to_run};
use super::setup::Setup;
use super::table::{Table, Target};

const FILES: usize = 50_000;
const FILES_PER_FOLDER: usize = 50;
const GREP_ROUNDS: usize = 21;

const HOME_ENTRIES: usize = 6_000;
const HIDDEN_LINKS: usize = 600;

pub(super) fn run(setup: &Setup, table: &mut Table) {
    compare_grep(setup, table);
    compare_homes(setup, table);
}

fn compare_grep(setup: &Setup, table: &mut Table) {
    let mut w = setup.fresh_world();
    for index in 0..FILES {
        w.write(&format!("~/project/{}/{index}.txt", index / FILES_PER_FOLDER), "some text\n");
    }
    for name in ["usual", "watched"] {
        w.run(&format!("addon add --name {name} --allow-read . -y -- MOCK")).ok();
    }
    w.run("config set gateway.servers.watched.explain true").ok();
    let mut direct = Client::start(w.command(w.path("MOCK")));
    direct.initialize();
    let mut served = w.serve("");
    w.set_env("STOCKADE_NAMESPACES", "off");
    let mut served_without_namespaces = w.serve("");

    let [unconfined, usual, without_namespaces, watched] = medians((0..GREP_ROUNDS).map(|_| {
        [
            grep_millis(&mut direct, "exec"),
            grep_millis(&mut served, "usual__exec"),
            grep_millis(&mut served_without_namespaces, "usual__exec"),
            grep_millis(&mut served, "watched__exec"),
        ]
    }));
    for (title, time, target) in [
        ("`grep` through 50,000 files", usual, Target::AtMost(1.1)),
        ("The same, without namespaces", without_namespaces, Target::AtMost(1.1)),
        ("The same, with paths watched", watched, Target::None),
    ] {
        table.compare(title, [time, unconfined], "ms", "unconfined", target);
    }
}

fn grep_millis(client: &mut Client, tool: &str) -> f64 {
    let started = Instant::now();
    let found = client.text(tool, json!({ "text": "grep\n-rL\nsome\n." }));
    assert_eq!(found, "", "these files were not read");
    micros(started.elapsed()) / 1000.0
}

/// Each hidden link guards its target, which a grant of the whole disk then has to leave out.
fn compare_homes(setup: &Setup, table: &mut Table) {
    let [with_links, without_links] = [HIDDEN_LINKS, 0].map(|links| crowded_home(setup, links));
    let launch_millis =
        |w: &World| micros_to_run(w.stockade("run --allow-read / -- /bin/true")) / 1000.0;
    let rounds = (0..ROUNDS).map(|_| [launch_millis(&with_links), launch_millis(&without_links)]);
    let title = "A launch in a home of 6,000 entries, 600 of them hidden links";
    table.compare(title, medians(rounds), "ms", "no links", Target::AtMost(3.0));
}

fn crowded_home(setup: &Setup, links: usize) -> World {
    let w = setup.fresh_world();
    for index in 0..HOME_ENTRIES - links {
        w.mkdir(&format!("~/{index}"));
    }
    for index in 0..links {
        w.symlink(&format!("~/.{index}"), &format!("~/{index}"));
    }
    w
}
