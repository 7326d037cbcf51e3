//! `stockade oracle …`

mod author;
mod manage;
mod run;
mod show;

use std::path::{Path, PathBuf};

use stockade_launch::Host;
use stockade_policy::plugin::FILE_NAME;

pub(super) use self::show::title;
use crate::args::oracle::Oracle;
use crate::failure::Outcome;

pub(super) fn run(command: Oracle) -> Outcome {
    let host = &Host::detect()?;
    match command {
        Oracle::List(format) => show::list(host, format),
        Oracle::Info { oracle, format } => show::info(host, &oracle, format),
        Oracle::Run(args) => run::run(host, &args),
        Oracle::Search { text, format } => manage::search(host, &text, format),
        Oracle::Install { oracle, consent } => manage::install(host, &oracle, consent),
        Oracle::Update { oracle, consent } => manage::update(host, oracle.as_deref(), consent),
        Oracle::Verify { name, format } => manage::verify(host, name.as_deref(), format),
        Oracle::Remove { name, consent } => manage::remove(host, &name, consent),
        Oracle::New { name } => author::new(host, &name),
        Oracle::Test(args) => author::test(host, &args),
        Oracle::Review { folder, previous, format } => {
            author::review(host, &folder, previous.as_deref(), format)
        }
    }
}

/// The folder that was typed, where that is not the name of an oracle. A folder that happens to
/// have such a name is written as `./NAME`.
fn folder(host: &Host, typed: &str) -> Option<PathBuf> {
    let path = Path::new(typed);
    let path = path.parent().filter(|_| path.ends_with(FILE_NAME)).unwrap_or(path);
    let is_unknown = || {
        matches!(
            crate::locked::catalog(host).get(typed),
            Err(stockade_launch::Error::NoOracle { .. })
        )
    };
    (typed.starts_with(['.', '/']) || Path::new(typed).exists() && is_unknown())
        .then(|| path.to_owned())
}
