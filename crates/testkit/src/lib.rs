//! Mock servers and fixtures for Stockade's tests. A helper that fails panics, which fails its test.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "test code")]

mod binaries;
mod client;
mod listening;
mod output;
mod process;
mod site;
mod terminal;
mod web;
mod world;

use std::time::{Duration, Instant};

pub use binaries::{build_binary, build_helper, build_rogue, build_test, prebuilt};
pub use client::{Client, is_error, request, text};
pub use listening::{Connection, Listening};
pub use output::Output;
pub use process::{children_of, is_running, kill, known_inside_as, terminate};
pub use site::{Authority, Site};
pub use terminal::Terminal;
pub use web::{Request, Response, WebServer};
pub use world::{User, World};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Whether the tests were told to do without Landlock.
pub fn is_under_bwrap() -> bool {
    std::env::var("STOCKADE_LANDLOCK_ABI").is_ok_and(|abi| abi == "0")
}

/// `bwrap` refuses a thing by leaving it out, or by making it read-only.
fn tells(text: &str, reason: &str) -> bool {
    let is_refusal = ["Permission denied", "Operation not permitted"].contains(&reason);
    let instead = ["No such file", "Read-only file system", "No such process"];
    text.contains(reason)
        || is_refusal && is_under_bwrap() && instead.iter().any(|other| text.contains(other))
}
