//! `stockade console …`

mod approve;
mod budget;
mod dialogue;
mod enroll;
mod screen;
mod serve;
mod source;

use stockade_ops::Ops;

use crate::args::console::{Console, ConsoleCommand};
use crate::failure::Outcome;

pub(super) fn run(ops: &Ops, Console { command, dev_oracle }: Console) -> Outcome {
    match command {
        None => serve::run(ops, &dev_oracle),
        Some(ConsoleCommand::Source(command)) => source::run(ops, command),
        Some(ConsoleCommand::Budget(args)) => budget::run(ops, args),
        Some(ConsoleCommand::Enroll(args)) => enroll::run(ops, args),
        Some(ConsoleCommand::Approve { once }) => approve::run(ops, once),
    }
}
