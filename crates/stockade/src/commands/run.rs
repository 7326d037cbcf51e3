//! `stockade run`

use std::process::ExitCode;

use stockade_ops::Error;
use stockade_ops::run::in_sandbox;

use super::flags;
use crate::args::Run;
use crate::failure::{Failure, Outcome};
use crate::ui;

/// Every lower status is left to the command, as `env` and `timeout` do.
const OWN_FAILURE: u8 = 125;

pub(super) fn run(args: Run) -> Outcome {
    let ops = ui::open_ops().map_err(failure)?;
    let finished = in_sandbox(&ops, args.command, &flags::grants(&args.grants)).map_err(failure)?;
    if let Some(denials) = finished.denials {
        ui::status(&denials);
    }
    Ok(ExitCode::from(finished.status))
}

fn failure(error: Error) -> Failure {
    let status = error.shell_status().unwrap_or(OWN_FAILURE);
    Failure::from(error).with_status(status)
}
