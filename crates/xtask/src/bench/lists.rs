//! Long lists of tools.

use std::time::Instant;

use super::driver::Driver;
use super::measure::{medians, micros};
use super::setup::Setup;
use super::table::{Row, Table, Target};

const ROUNDS: usize = 200;

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let worlds = [2000, 200].map(|tools| {
        let w = setup.fresh_world();
        // The bare mock has one tool already.
        w.run(&format!("addon add --name m -y -- MOCK --bare --tools {}", tools - 1)).ok();
        w
    });
    let mut gateways = worlds.each_ref().map(|w| Driver::start(w.stockade("serve"), ""));
    let times = medians((0..ROUNDS).map(|_| gateways.each_mut().map(list_micros)));
    table.compare("`tools/list`, 2,000 tools", times, "µs", "200 tools", Target::AtMost(10.0));

    let list_bytes = |line| Driver::start(worlds[0].stockade(line), "").request("tools/list").len();
    let with_search = list_bytes("serve --search");
    let without_search = list_bytes("serve");
    table.print(Row {
        measure: "That list's size with `--search`",
        stockade: &format!("{with_search} B"),
        beside: &format!("{without_search} B (without)"),
        ..Row::default()
    });
}

fn list_micros(gateway: &mut Driver) -> f64 {
    let started = Instant::now();
    gateway.request("tools/list");
    micros(started.elapsed())
}
