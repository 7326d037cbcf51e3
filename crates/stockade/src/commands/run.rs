//! `stockade run`

use std::process::ExitCode;
use std::time::Instant;

use stockade_launch::{Denials, Home, Host, Launch};
use stockade_policy::capabilities::Capabilities;
use stockade_policy::server::Server;
use stockade_policy::wiring::Wiring;
use stockade_policy::{denial, template};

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
    let host = Host::detect().map_err(launch_failure)?;
    let rules = host.store.rules().map_err(|error| own(error.into()))?;
    let grants = args.grants.grants(&host, &rules).map_err(own)?;

    let mut words = args.command.into_iter();
    let command = template::literal(&words.next().unwrap_or_default().to_string_lossy());
    let wiring = Wiring { command, ..Wiring::default() };
    let mut server = Server::new("run", wiring, Some(Capabilities::nothing()));
    server.allow(&grants).map_err(|problem| own(problem.into()))?;
    let launch = Launch {
        home: Home::Throwaway,
        more_args: words.collect(),
        ..Launch::new(&host, &rules, &server)
    };
    let cleared = launch.check().map_err(launch_failure)?;
    if cleared.is_unconfined_against_its_will() {
        ui::warn("the command runs NOT SANDBOXED: see `stockade doctor`");
    }
    let (began, denials) = (Instant::now(), Denials::default());
    let exit = cleared.run_in_foreground(&denials).map_err(launch_failure)?;
    if let Some(note) = denial::note(&server.wiring.command, false, &denials.take(began))
        .filter(|_| !exit.success())
    {
        ui::status(&note);
    }
    Ok(ExitCode::from(exit.shell_status()))
}
