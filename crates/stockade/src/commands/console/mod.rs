//! `stockade console …`

mod approve;
mod desk;
mod screen;
mod serve;
mod source;

use stockade_launch::UserContext;

use crate::args::console::{Console, ConsoleCommand};
use crate::failure::Outcome;

pub(super) fn run(Console { command, dev_oracle }: Console) -> Outcome {
    let user = &UserContext::detect()?;
    match command {
        None => serve::run(user, &dev_oracle),
        Some(ConsoleCommand::Source(command)) => source::run(user, command),
        Some(ConsoleCommand::Enroll(args)) => approve::enroll(user, args),
        Some(ConsoleCommand::Approve { once }) => approve::approve(user, once),
    }
}
