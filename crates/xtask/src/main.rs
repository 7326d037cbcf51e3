//! `cargo xtask e2e [FILTER]` and `cargo xtask bench`. Both use the release binary.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]
#![allow(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "test code")]

mod bench;
mod e2e;
mod system;

use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let passed = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["e2e"] => e2e::run(""),
        ["e2e", filter] => e2e::run(filter),
        ["bench"] => bench::run(),
        ["echo-server"] => bench::peers::echo_server().is_ok(),
        ["connect", address] => bench::peers::time_connections(address).is_ok(),
        ["relay"] => bench::peers::relay().is_ok(),
        _ => {
            println!("usage: cargo xtask e2e [FILTER] | bench");
            return ExitCode::from(2);
        }
    };
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
