//! Measures Stockade beside a byte relay and `bwrap`. Rounds alternate between the two sides, since
//! core placement alone can move a time by half.

mod activity;
mod calls;
mod driver;
mod egress;
mod files;
mod first_answers;
mod http;
mod idle;
mod inputs;
mod interruptions;
mod launches;
mod limits;
mod lists;
mod measure;
mod memory;
mod pdf_search;
mod peers;
pub(crate) mod programs;
mod setup;
mod stress;
mod table;

use self::setup::Setup;
use self::table::Table;
use crate::system::require;

/// Takes some measurements, and prints their rows.
type Part = fn(&Setup, &mut Table);

const PARTS: &[(&str, Part)] = &[
    ("speed: calls", calls::run),
    ("speed: http", http::run),
    ("speed: lists", lists::run),
    ("speed: launches", launches::run),
    ("speed: search", pdf_search::run),
    ("speed: connections", egress::run),
    ("speed: files", files::run),
    ("speed: first answers", first_answers::run),
    ("speed: memory", memory::run),
    ("speed: idle sessions", idle::run),
    ("speed: activity", activity::run),
    ("peers", peers::run),
    ("abuse: stress", stress::run),
    ("abuse: interruptions", interruptions::run),
    ("abuse: limits", limits::run),
];

/// Runs the parts whose names contain `filter`, and returns whether every target was met.
pub(crate) fn run(filter: &str) -> bool {
    if !PARTS.iter().any(|(name, _)| name.contains(filter)) {
        let names: Vec<_> = PARTS.iter().map(|(name, _)| *name).collect();
        println!("no part has `{filter}` in its name. There are:\n  {}", names.join("\n  "));
        return false;
    }
    require("bubblewrap", launches::BWRAP);
    let setup = Setup::install();
    let mut table = Table::start();
    for (name, part) in PARTS {
        if name.contains(filter) {
            part(&setup, &mut table);
        }
    }
    table.all_targets_are_met()
}
