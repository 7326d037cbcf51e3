//! `stockade oracle …`

mod author;
mod manage;
mod run;
mod show;

use stockade_ops::Ops;
use stockade_ops::oracles::Filter;

use crate::args::oracle::Oracle;
use crate::failure::Outcome;

pub(super) fn run(ops: &Ops, command: Oracle) -> Outcome {
    match command {
        Oracle::List { words, file_type, format } => {
            show::list(ops, &Filter::new(file_type.as_deref(), &words.join(" "))?, format)
        }
        Oracle::Info { oracle, format } => show::info(ops, &oracle, format),
        Oracle::Run(args) => run::run(ops, &args),
        Oracle::Search { text, format } => show::search(ops, &text, format),
        Oracle::Install { oracle, consent } => manage::install(ops, &oracle, consent),
        Oracle::Update { oracle, consent } => manage::update(ops, oracle.as_deref(), consent),
        Oracle::Verify { name, format } => manage::verify(ops, name.as_deref(), format),
        Oracle::Remove { name, consent } => manage::remove(ops, &name, consent),
        Oracle::New { name } => author::new(ops, &name),
        Oracle::Test(args) => author::test(ops, args),
        Oracle::Review { folder, previous, format } => {
            author::review(ops, &folder, previous.as_deref(), format)
        }
    }
}
