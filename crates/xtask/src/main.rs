//! The tasks that need more than Cargo. All but `fuzz` use the release binary.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]
#![allow(clippy::unwrap_used, clippy::panic, clippy::print_stdout, reason = "test code")]

mod bench;
mod dist;
mod e2e;
mod fuzz;
mod system;

use std::process::ExitCode;

fn main() -> ExitCode {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let passed = match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["e2e"] => e2e::run(""),
        ["e2e", filter] => e2e::run(filter),
        ["bench"] => bench::run(""),
        ["bench", filter] => bench::run(filter),
        ["fuzz", seconds] => fuzz::run(seconds, ""),
        ["fuzz", seconds, filter] => fuzz::run(seconds, filter),
        ["dist"] => {
            let dist::Packages { tarball, debian } = dist::build();
            println!("{}\n{}", tarball.display(), debian.display());
            true
        }
        ["echo-server"] => bench::programs::echo_server().is_ok(),
        ["unruly-server"] => bench::programs::unruly_server().is_ok(),
        ["connect", address] => bench::programs::time_connections(address).is_ok(),
        ["relay"] => bench::programs::relay().is_ok(),
        _ => {
            println!(
                "usage: cargo xtask e2e [FILTER] | bench [FILTER] | fuzz SECONDS [FILTER] | dist"
            );
            return ExitCode::from(2);
        }
    };
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
