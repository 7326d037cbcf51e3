mod addon;
mod ask;
mod call;
mod choice;
mod completions;
mod config;
mod connect;
mod console;
mod doctor;
mod gateway;
mod http;
mod import;
mod log;
mod man;
mod marketplace;
mod oracle;
mod org;
mod pack;
mod plugin;
mod run;
mod secret;
mod try_addon;

pub(crate) use self::completions::complete_if_asked;
use crate::args::Command;
use crate::args::admin::Policy;
use crate::canary;
use crate::failure::Outcome;

pub(crate) fn run(command: Command) -> Outcome {
    match command {
        Command::Try(args) => try_addon::run(args),
        Command::Import(args) => import::run(&args),
        Command::Connect(args) => connect::connect(&args),
        Command::Disconnect(args) => connect::disconnect(&args),
        Command::Completions { shell } => completions::run(&shell),
        Command::Man => man::run(),
        Command::Addon(command) => addon::run(command),
        Command::Plugin(command) => plugin::run(command),
        Command::Oracle(command) => oracle::run(command),
        Command::Marketplace(command) => marketplace::run(command),
        Command::Console(args) => console::run(args),
        Command::Ask(args) => ask::run(args),
        Command::Serve(args) => gateway::serve(args),
        Command::Tools { scope, format } => gateway::tools(scope, format),
        Command::Call(args) => call::run(args),
        Command::Run(args) => run::run(args),
        Command::Secret(command) => secret::run(command),
        Command::Config(command) => config::run(command),
        Command::Policy(Policy::Org(command)) => org::run(command),
        Command::Pack(command) => pack::run(command),
        Command::Log(args) => log::run(&args),
        Command::Doctor(format) => doctor::run(format),
        Command::Canary { linger } => canary::server::run(linger),
    }
}
