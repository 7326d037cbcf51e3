//! What each locked file has left of its budget, and resetting that.

use std::path::Path;

use serde::Serialize;
use stockade_console::{FetchError, hash_of};
use stockade_policy::console::ConsoleSettings;
use stockade_store::audit::ChangeEvent;
use stockade_store::file;
use stockade_types::Sha256Hash;

use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

/// The budget of one content, which all its copies share.
#[derive(Serialize)]
pub struct Budget {
    /// A name that the content is known by.
    pub file: Option<String>,
    pub sha256: Sha256Hash,
    pub spent: u64,
    pub left: u64,
    pub max_answers_per_file: u64,
    /// The oracles whose answers are stored for repeats.
    pub answered: Vec<String>,
}

/// The budget of every content that has been charged.
pub fn budgets(ops: &Ops) -> Result<Vec<Budget>, Error> {
    let settings = ops.rules()?.config.console.clone();
    let mut budgets = Vec::new();
    for (hash, spent) in ops.store().answers_spent()? {
        if let Ok(sha256) = hash.parse() {
            budgets.push(describe(ops, &settings, sha256, spent)?);
        }
    }
    budgets.sort_by(|one, other| one.file.cmp(&other.file));
    Ok(budgets)
}

/// `typed` is `SOURCE/KEY`, a path, or a content's hash.
pub fn budget(ops: &Ops, typed: &str) -> Result<Budget, Error> {
    let settings = ops.rules()?.config.console.clone();
    if let Ok(sha256) = typed.parse() {
        return describe(ops, &settings, sha256, answers_spent(ops, sha256)?);
    }
    let sha256 = hash_of_file(ops, &settings, typed)
        .map_err(|source| Error::LockedFileUnreadable { file: typed.to_owned(), source })?;
    let budget = describe(ops, &settings, sha256, answers_spent(ops, sha256)?)?;
    Ok(Budget { file: Some(typed.to_owned()), ..budget })
}

fn hash_of_file(
    ops: &Ops,
    settings: &ConsoleSettings,
    typed: &str,
) -> Result<Sha256Hash, FetchError> {
    if let Some((source, key)) = typed.split_once('/')
        && settings.source(source).is_some()
    {
        return hash_of(ops.user(), settings, source, key);
    }
    let file = file::open_regular(&ops.user().expand_home(Path::new(typed)))?;
    Ok(Sha256Hash::of_reader(file)?)
}

fn answers_spent(ops: &Ops, sha256: Sha256Hash) -> Result<u64, Error> {
    Ok(ops.store().answers_spent()?.remove(&sha256.to_string()).unwrap_or(0))
}

fn describe(
    ops: &Ops,
    settings: &ConsoleSettings,
    sha256: Sha256Hash,
    spent: u64,
) -> Result<Budget, Error> {
    let stored = ops.store().stored_answers(sha256)?;
    let mut answered: Vec<_> = stored.values().map(|answer| answer.oracle.clone()).collect();
    answered.sort();
    answered.dedup();
    let max_answers_per_file = settings.max_answers_per_file;
    Ok(Budget {
        file: stored.into_values().map(|answer| answer.file).min(),
        sha256,
        spent,
        left: max_answers_per_file.saturating_sub(spent),
        max_answers_per_file,
        answered,
    })
}

/// Makes a content new again: its count is cleared, and its stored answers are dropped.
pub struct ResetBudget(pub Budget);

impl Plan for ResetBudget {
    type Outcome = ();

    fn consent(&self) -> Consent {
        let Budget { spent, max_answers_per_file, .. } = self.0;
        Consent::Widening(format!(
            "Agents keep what {} told them, and could get {max_answers_per_file} more. \
             Reset the budget?",
            crate::count(spent as usize, "answer")
        ))
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<()>, Error> {
        let sha256 = self.0.sha256;
        let store = ops.store().lock()?;
        let mut spent_by_file = store.answers_spent()?;
        let spent = spent_by_file.remove(&sha256.to_string()).unwrap_or(0);
        store.forget_stored_answers(sha256)?;
        store.save_answers_spent(spent_by_file)?;
        Ok(Done::logged((), [ChangeEvent::BudgetReset { sha256, spent }]))
    }
}
