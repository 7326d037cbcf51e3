//! Runs any command in the addon sandbox. Nothing is installed or recorded.

use std::ffi::OsString;
use std::path::Path;
use std::time::Instant;

use stockade_launch::{Ended, Failure, FailureKind, Launch};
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
    let args: Vec<_> = words.collect();
    let is_relative_path = |arg: &OsString| Path::new(arg).is_relative() && Path::new(arg).exists();
    let names_file_here = args.iter().any(is_relative_path);
    let cleared = launch.with_throwaway_home().with_args(args).check()?;
    if cleared.lacks_requested_sandbox() {
        ops.warn("the command runs NOT SANDBOXED: see `stockade doctor`");
    }

    let since = Instant::now();
    let recorded = cleared.denials();
    let ended = cleared.run_in_foreground()?;
    warn_of_lost_work(ops, &ended);
    let status = ended.exit.shell_status();
    if ended.exit.success() {
        return Ok(Finished { status, denials: None });
    }
    let kind = FailureKind::Command { status };
    let failure = Failure { kind, since, tool: "", arguments: &[], answer: "", log: &[] };
    let explanation = recorded.explain(&failure);
    let denials =
        explanation.and_then(|why| denial::note(&program, AddonState::NotInstalled, &why));
    if denials.is_none() && ended.started_in_home && names_file_here {
        ops.warn(
            "the command ran in an empty folder, since it may not read this one: \
             add `--allow-read .` or `--allow-write .`",
        );
    }
    Ok(Finished { status, denials })
}

fn warn_of_lost_work(ops: &Ops, ended: &Ended) {
    if ended.left_files {
        ops.warn(
            "the command may not use this folder, so it ran in a temporary one, and the files \
             that it made there are deleted: add `--allow-write .` to keep them",
        );
    }
    for path in &ended.unsaved {
        let path = ops.user().abbreviate(path);
        ops.warn(&format!(
            "the command replaced {path} in its own HOME, and not all of that could be saved to \
             yours: give it the full path instead of `~`"
        ));
    }
}
