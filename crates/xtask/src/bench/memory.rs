//! The memory of an idle gateway, and of a keeper.

use std::thread;

use stockade_testkit::children_of;

use super::idle::SETTLING_TIME;
use super::measure::memory_kib;
use super::setup::{ADDONS, Setup};
use super::table::{Row, Table};

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let mut gateway = setup.start_gateway();
    assert_eq!(gateway.request("tools/list").matches("__echo").count(), ADDONS);
    thread::sleep(SETTLING_TIME);
    let resident = memory_kib(gateway.pid(), "Rss:");
    let children = children_of(gateway.pid()).len();
    table.print(Row {
        measure: "Idle gateway, 20 addons",
        stockade: &format!("{resident} KiB resident, {children} children"),
        target: "≤ 10 MiB, none",
        is_missed: resident > 10 * 1024 || children > 0,
        ..Row::default()
    });

    gateway.call("");
    let keeper = children_of(gateway.pid())[0];
    let private = memory_kib(keeper, "Private_");
    table.print(Row {
        measure: "A running addon's keeper",
        stockade: &format!("{private} KiB private"),
        target: "≤ 2 MiB",
        is_missed: private > 2048,
        ..Row::default()
    });
}
