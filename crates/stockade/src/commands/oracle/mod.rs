//! `stockade oracle …`

mod author;
mod manage;
mod run;
mod show;

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_manifest::plugin::FILE_NAME;

pub(super) use self::show::title;
use crate::args::oracle::Oracle;
use crate::failure::Outcome;

pub(super) fn run(command: Oracle) -> Outcome {
    let user = &UserContext::detect()?;
    match command {
        Oracle::List(format) => show::list(user, format),
        Oracle::Info { oracle, format } => show::info(user, &oracle, format),
        Oracle::Run(args) => run::run(user, &args),
        Oracle::Search { text, format } => manage::search(user, &text, format),
        Oracle::Install { oracle, consent } => manage::install(user, &oracle, consent),
        Oracle::Update { oracle, consent } => manage::update(user, oracle.as_deref(), consent),
        Oracle::Verify { name, format } => manage::verify(user, name.as_deref(), format),
        Oracle::Remove { name, consent } => manage::remove(user, &name, consent),
        Oracle::New { name } => author::new(user, &name),
        Oracle::Test(args) => author::test(user, &args),
        Oracle::Review { folder, previous, format } => {
            author::review(user, &folder, previous.as_deref(), format)
        }
    }
}

/// The folder that was typed, where that is not the name of an oracle. A folder that happens to
/// have such a name is written as `./NAME`.
fn folder(user: &UserContext, typed: &str) -> Option<PathBuf> {
    let path = Path::new(typed);
    let path = path.parent().filter(|_| path.ends_with(FILE_NAME)).unwrap_or(path);
    let is_unknown = || {
        matches!(
            crate::locked::catalog(user).get(typed),
            Err(stockade_launch::Error::NoOracle { .. })
        )
    };
    (typed.starts_with(['.', '/']) || Path::new(typed).exists() && is_unknown())
        .then(|| path.to_owned())
}
