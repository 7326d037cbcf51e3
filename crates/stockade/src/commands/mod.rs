mod addon;
mod call;
mod choice;
mod doctor;
mod gateway;
mod run;
mod try_addon;

use crate::args::Command;
use crate::canary;
use crate::failure::Outcome;

pub(crate) fn run(command: Command) -> Outcome {
    match command {
        Command::Try(args) => try_addon::run(args),
        Command::Addon(command) => addon::run(command),
        Command::Serve(scope) => gateway::serve(scope),
        Command::Tools { scope, format } => gateway::tools(scope, format),
        Command::Call(args) => call::run(args),
        Command::Run(args) => run::run(args),
        Command::Doctor(format) => doctor::run(format),
        Command::Canary { linger } => canary::server::run(linger),
    }
}
