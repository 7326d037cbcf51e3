//! Compares the lock of the user's project with what is installed.

use stockade_diagnostics::explain;

use super::Checks;
use crate::addons::{AddonState, ComparedAddon, Team};
use crate::context::Ops;

const SUBJECT: &str = "lock";

/// A finding is only a warning, since whether to apply a repository's file is the user's choice.
pub(super) fn check(ops: &Ops, checks: &mut Checks) {
    let team = match Team::of_project(ops) {
        Ok(Some(team)) => team,
        Ok(None) => return,
        Err(error) => return checks.warning(SUBJECT, explain(&error)),
    };
    let lock = ops.abbreviate(&team.path);
    let project = ops.abbreviate(team.path.parent().unwrap_or(&team.path));
    let (missing, others): (Vec<_>, Vec<_>) =
        team.addons.iter().filter(|addon| addon.differs()).partition(|addon| is_missing(addon));
    if !missing.is_empty() {
        let names = names_of(&missing);
        checks.warning(
            SUBJECT,
            format!("not installed: {names}; run `stockade addon apply` in {project}"),
        );
    }
    if !others.is_empty() {
        let names = names_of(&others);
        let fix = "`stockade addon apply --check` says how";
        checks.warning(SUBJECT, format!("what is installed differs from {lock}: {names}; {fix}"));
    }
    if !team.differs() {
        checks.ok(SUBJECT, format!("the addons are as {lock} has them"));
    }
}

fn is_missing(addon: &ComparedAddon) -> bool {
    matches!(&addon.state, AddonState::Wanted(wanted) if wanted.is_missing())
}

fn names_of(addons: &[&ComparedAddon]) -> String {
    Vec::from_iter(addons.iter().map(|addon| addon.name.as_str())).join(", ")
}
