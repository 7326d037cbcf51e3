//! Finds and checks a plan's oracles, both when the plan is submitted and when the plan runs.

use std::collections::BTreeMap;

use stockade_launch::Error as LaunchError;
use stockade_launch::oracle::Oracle;
use stockade_policy::rules::Rules;

use crate::code::Code;
use crate::error::Error;
use crate::hidepid;
use crate::protocol::Identity;
use crate::shared::Shared;
use crate::ticket::{Plan, Question};

/// The oracle called `name`, if that oracle may run for `plan` now.
pub(crate) fn admit(
    shared: &Shared,
    rules: &Rules,
    plan: &Plan,
    name: &str,
) -> Result<Oracle, Error> {
    let oracle = shared.catalog.get(name).map_err(|error| refuse(shared, error))?;
    oracle.admit(&shared.user, rules).map_err(|error| refuse(shared, error))?;
    let source = rules.config.console.source(&plan.source).ok_or(Code::UnknownSource)?;
    // An unofficial oracle could leak the file through its command line in `/proc`.
    let needs_hidden_proc = source.production && !oracle.origin.is_official();
    if needs_hidden_proc && !hidepid::is_hidden_from(&plan.requester) {
        return Err(Code::ProcNotHidden.into());
    }
    Ok(oracle)
}

/// Chooses the code for the agent. If the code leaves out a cause, the terminal is told the cause.
fn refuse(shared: &Shared, error: LaunchError) -> Error {
    let code = match error {
        LaunchError::NoOracle { .. } => return Code::NotInstalled.into(),
        LaunchError::Yanked { .. } | LaunchError::Refused(_) => Code::Yanked,
        LaunchError::Tampered { .. } => Code::Tampered,
        LaunchError::NoSandbox(_) => Code::NoSandbox,
        _ => return Error::Launch(error),
    };
    shared.warn(&Error::Launch(error));
    code.into()
}

/// Describes the oracle as it is now, with the hashes that an approval is bound to.
pub(crate) fn question(
    shared: &Shared,
    oracle: &Oracle,
    bindings: BTreeMap<String, String>,
) -> Result<Question, Error> {
    let binary_sha256 = match oracle.binary_sha256() {
        Some(hash) => hash,
        None => shared.executable_sha256()?,
    };
    Ok(Question {
        identity: Identity::of(&oracle.manifest, &oracle.origin),
        meaning: oracle.manifest.meaning.clone(),
        bindings,
        manifest_sha256: oracle.manifest_sha256,
        binary_sha256,
    })
}
