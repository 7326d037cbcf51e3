//! Applies the policies to a change of an installed entry.

use stockade_launch::{Launch, UserContext, in_own_workspace};
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;

use crate::Error;

/// Each entry comes with its provenance. An addon that could not be installed today may still be
/// changed, unless the change takes away what it is known by.
pub(crate) fn check_change(
    user: &UserContext,
    rules: &Rules,
    (previous, previous_from): (&ServerEntry, &Provenance),
    (next, next_from): (&ServerEntry, &Provenance),
) -> Result<(), Error> {
    let there = in_own_workspace(user, next);
    let launch = Launch::addon(&there, rules, next);
    if next_from != previous_from
        || Launch::addon(&there, rules, previous).check_source(previous_from).is_ok()
    {
        launch.check_source(next_from)?;
    }
    Ok(launch.check_reach()?)
}
