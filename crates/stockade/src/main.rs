//! The `stockade` command.

#![forbid(unsafe_code)]

mod args;
mod audit;
mod canary;
mod commands;
mod consent;
mod failure;
mod installer;
mod locked;
mod ui;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    stockade_sandbox::become_keeper_if_asked();
    if let Some(name) = stockade_sandbox::become_oracle_if_asked() {
        stockade_oracles::run(&name);
    }
    commands::complete_if_asked();
    commands::run(args::Cli::parse().command).unwrap_or_else(failure::Failure::report)
}
