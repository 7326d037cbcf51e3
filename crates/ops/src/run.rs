//! Runs any command in the addon sandbox. Nothing is installed or recorded.

use std::ffi::OsString;
use std::time::Instant;

use stockade_launch::{Failure, FailureKind, Launch};
use stockade_manifest::transport::{LocalCommand, Transport};
use stockade_permissions::Capabilities;
use stockade_permissions::denial::{self, AddonState};
use stockade_policy::server::ServerEntry;
use stockade_types::template;

use crate::addons::TypedGrants;
use crate::context::Ops;
use crate::error::Error;

pub struct Finished {
    /// The status as a shell would give it.
    pub status: u8,
    /// What the sandbox denied the command, if the command failed.
    pub denials: Option<String>,
}

/// The command shares this process's standard streams. The user named every grant, so nothing is
/// asked.
pub fn in_sandbox(
    ops: &Ops,
    words: Vec<OsString>,
    grants: &TypedGrants,
) -> Result<Finished, Error> {
    let rules = ops.rules()?;
    let grants = grants.resolve(ops, &rules)?;

    let mut words = words.into_iter();
    let program = template::literal(&words.next().unwrap_or_default().to_string_lossy());
    let transport = Transport::Stdio(LocalCommand::new(&program));
    let mut server = ServerEntry::new("run".parse()?, transport, Some(Capabilities::default()));
    server.allow(&grants)?;
    let launch = Launch::addon(ops.user(), &rules, &server);
    let cleared = launch.with_throwaway_home().with_args(words.collect()).check()?;
    if cleared.lacks_requested_sandbox() {
        ops.warn("the command runs NOT SANDBOXED: see `stockade doctor`");
    }

    let since = Instant::now();
    let recorded = cleared.denials();
    let exit = cleared.run_in_foreground()?;
    let status = exit.shell_status();
    if exit.success() {
        return Ok(Finished { status, denials: None });
    }
    let kind = FailureKind::Command { status };
    let failure = Failure { kind, since, tool: "", arguments: &[], answer: "", log: &[] };
    let explanation = recorded.explain(&failure);
    let denials =
        explanation.and_then(|why| denial::note(&program, AddonState::NotInstalled, &why));
    Ok(Finished { status, denials })
}
