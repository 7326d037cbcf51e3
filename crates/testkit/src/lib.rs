//! Mock servers and fixtures for Stockade's tests. A helper that fails panics, which fails its test.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "test code")]

mod client;
mod listening;
mod output;
mod process;
mod site;
mod terminal;
mod web;
mod world;

use std::time::{Duration, Instant};

pub use client::{Client, is_error, request, text};
pub use listening::{Connection, Listening};
pub use output::Output;
pub use process::{children_of, is_running, kill, terminate};
pub use site::{Authority, Site};
pub use terminal::Terminal;
pub use web::{Request, Response, WebServer};
pub use world::{User, World, cargo_build};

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
