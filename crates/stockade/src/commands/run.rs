//! `stockade run`

use std::process::ExitCode;
use std::time::Instant;

use stockade_document::Problem;
use stockade_launch::{Denials, Launch, UserContext};
use stockade_manifest::transport::{LocalCommand, Transport};
use stockade_permissions::{Capabilities, denial};
use stockade_policy::server::ServerEntry;
use stockade_types::template;

use crate::args::Run;
use crate::failure::{Failure, Outcome};
use crate::ui;

/// Leaves every lower status to the command, as `env` and `timeout` do.
const OWN_FAILURE: u8 = 125;

pub(super) fn run(args: Run) -> Outcome {
    let own = |failure: Failure| failure.with_status(OWN_FAILURE);
    let launch_failure = |error: stockade_launch::Error| {
        let status = error.shell_status().unwrap_or(OWN_FAILURE);
        Failure::from(error).with_status(status)
    };
    let user = UserContext::detect().map_err(launch_failure)?;
    let rules = user.store.rules().map_err(|error| own(error.into()))?;
    let grants = args.grants.grants(&user, &rules).map_err(own)?;

    let mut words = args.command.into_iter();
    let command = template::literal(&words.next().unwrap_or_default().to_string_lossy());
    let transport = Transport::Stdio(LocalCommand::new(&command));
    let name = "run".parse().map_err(|problem: Problem| own(problem.into()))?;
    let mut server = ServerEntry::new(name, transport, Some(Capabilities::default()));
    server.allow(&grants).map_err(|problem| own(problem.into()))?;
    let launch =
        Launch::addon(&user, &rules, &server).with_throwaway_home().with_args(words.collect());
    let cleared = launch.check().map_err(launch_failure)?;
    if cleared.lacks_requested_sandbox() {
        ui::warn("the command runs NOT SANDBOXED: see `stockade doctor`");
    }
    let (began, denials) = (Instant::now(), Denials::default());
    let exit = cleared.run_in_foreground(&denials).map_err(launch_failure)?;
    if let Some(note) =
        denial::note(&command, false, &denials.take(began)).filter(|_| !exit.success())
    {
        ui::status(&note);
    }
    Ok(ExitCode::from(exit.shell_status()))
}
