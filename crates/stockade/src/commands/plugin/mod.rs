//! `stockade plugin …`

mod fire;
mod manage;
mod show;

use stockade_ops::Ops;
use stockade_ops::plugins::InstallReview;

use crate::args::plugin::Plugin;
use crate::failure::Outcome;

pub(super) fn run(ops: &Ops, command: Plugin) -> Outcome {
    match command {
        Plugin::Init { name } => manage::init(ops, &name),
        Plugin::Add { path, approving } => {
            manage::install(ops, InstallReview::of(ops, &path)?, approving)
        }
        Plugin::List(format) => show::list(ops, format),
        Plugin::Info { plugin, format } => show::info(ops, &plugin, format),
        Plugin::Enable { name, approving } => manage::enable(ops, &name, approving),
        Plugin::Disable(args) => manage::disable(ops, &args.name),
        Plugin::Remove { name, consent } => manage::remove(ops, &name, consent),
        Plugin::Hooks(format) => fire::hooks(ops, format),
        Plugin::Fire { hook, fields, format } => fire::fire(ops, &hook, &fields, format),
    }
}
