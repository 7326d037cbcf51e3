//! One module for each command. A command turns its arguments into calls of `stockade_ops`, and
//! prints what comes back.

mod activity;
mod addon;
mod ask;
mod call;
mod completions;
mod config;
mod connect;
mod console;
mod deny_rule;
mod disconnect;
mod doctor;
mod flags;
mod gateway;
mod import;
mod log;
mod man;
mod marketplace;
mod oracle;
mod org;
mod pack;
mod plugin;
mod requests;
mod run;
mod secret;
mod status;
mod try_addon;
mod ui;
mod uninstall;

use stockade_ops::canary;

pub(crate) use self::completions::complete_if_asked;
use crate::args::Command;
use crate::args::admin::Policy;
use crate::failure::{DONE, Outcome};
use crate::ui::open_ops;

pub(crate) fn run(command: Command) -> Outcome {
    match command {
        Command::Serve(args) => gateway::serve(&open_ops()?, args),
        other => run_any(other),
    }
}

/// Inlined, the commands would give `run` a stack frame of 45 KiB, which every idle gateway would keep.
#[inline(never)]
fn run_any(command: Command) -> Outcome {
    match command {
        Command::Try(args) => try_addon::run(&open_ops()?, args),
        Command::Import(args) => import::run(&open_ops()?, args),
        Command::Connect(args) => connect::connect(&open_ops()?, &args),
        Command::Disconnect(args) => disconnect::run(&open_ops()?, &args),
        Command::Uninstall(args) => uninstall::run(&open_ops()?, &args),
        Command::Completions { shell } => completions::run(&shell),
        Command::Man => man::run(),
        Command::Addon(command) => addon::run(&open_ops()?, command),
        Command::Plugin(command) => plugin::run(&open_ops()?, command),
        Command::Oracle(command) => oracle::run(&open_ops()?, command),
        Command::Marketplace(command) => marketplace::run(&open_ops()?, command),
        Command::Console(args) => console::run(&open_ops()?, args),
        Command::Ask(args) => ask::run(&open_ops()?, args),
        Command::Serve(args) => gateway::serve(&open_ops()?, args),
        Command::Tools { scope, format } => gateway::tools(&open_ops()?, scope, format),
        Command::Call(args) => call::run(&open_ops()?, args),
        Command::Requests(args) => requests::run(&open_ops()?, args),
        Command::Run(args) => run::run(args),
        Command::Secret(command) => secret::run(&open_ops()?, command),
        Command::Config(command) => config::run(&open_ops()?, command),
        Command::Policy(Policy::Org(command)) => org::run(&open_ops()?, command),
        Command::Pack(command) => pack::run(&open_ops()?, command),
        Command::Activity(args) => activity::run(&open_ops()?, args),
        Command::Status(format) => status::run(&open_ops()?, format),
        Command::Log(args) => log::run(&open_ops()?, args),
        Command::Ui(args) => ui::run(args),
        Command::Doctor(format) => doctor::run(&open_ops()?, format),
        Command::Canary { linger } => {
            if linger {
                canary::linger()
            } else {
                canary::serve()
            }
            DONE
        }
    }
}
