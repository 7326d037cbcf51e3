//! The report of how an oracle is confined.

use stockade_manifest::oracle::OracleManifest;
use stockade_sandbox::{Control, Report, State, Support};

use crate::UserContext;

/// Reports what this machine would enforce on a run of the oracle.
pub fn enforcement(user: &UserContext, manifest: &OracleManifest) -> Report {
    let missing = Support::query(user.max_landlock_abi).missing_for_oracles();
    let limits = manifest.limits;
    let mut report = Report { sandboxed: missing.is_none(), ..Report::default() };
    if let Some(missing) = missing {
        report.notes.push(format!("it does not run, since {missing}"));
    }
    let state = if report.sandboxed { State::Enforced } else { State::Unavailable };
    for (control, detail) in [
        (Control::Filesystem, "a sealed copy of one file, and no path".to_owned()),
        (Control::Network, "no socket of any kind".to_owned()),
        (Control::Processes, "its own threads only; system calls from an allowlist".to_owned()),
        (Control::Environment, "none of yours".to_owned()),
        (Control::Memory, format!("{} of private memory", limits.memory)),
        (Control::Timeout, format!("{} s, and {} s of CPU", limits.timeout_s, limits.cpu_s)),
    ] {
        report.add(control, state, detail);
    }
    report
}
