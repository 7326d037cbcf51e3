//! `stockade console …`

mod approve;
mod desk;
mod screen;
mod serve;
mod source;

use stockade_launch::Host;

use crate::args::console::{Console, ConsoleCommand};
use crate::failure::Outcome;

pub(super) fn run(Console { command, dev_oracle }: Console) -> Outcome {
    let host = &Host::detect()?;
    match command {
        None => serve::run(host, &dev_oracle),
        Some(ConsoleCommand::Source(command)) => source::run(host, command),
        Some(ConsoleCommand::Enroll(args)) => approve::enroll(host, args),
        Some(ConsoleCommand::Approve { once }) => approve::approve(host, once),
    }
}
