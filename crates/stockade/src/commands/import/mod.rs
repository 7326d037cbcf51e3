//! `stockade import`

mod observer;
mod report;

use stockade_ops::clients::import::{self, Import, Report, Request};
use stockade_ops::{Error, Ops};

use self::observer::TerminalObserver;
use crate::args;
use crate::failure::{Outcome, passed};
use crate::ui::{self, Stream, TerminalPrompter};

pub(super) fn run(ops: &Ops, args: args::Import) -> Outcome {
    ui::catch_interrupts(&ops.interruption());
    let request = Request {
        target: args.client.clone(),
        merge: args.merge,
        allow_scripts: args.allow_scripts,
    };
    let report = if args.dry_run {
        import::preview(ops, &request)?
    } else {
        carry_out(ops, &request, &args)?
    };
    if args.format.json {
        ui::json(&report::to_json(&report, args.dry_run));
    } else if report.is_empty() && !report.had_failure {
        ui::say("No MCP server was found. `stockade import FILE` reads a config from elsewhere.");
    } else if args.dry_run && !report.is_empty() {
        report::print(ops, &report, Stream::Out);
    }
    passed(!report.had_failure)
}

fn carry_out(ops: &Ops, request: &Request, args: &args::Import) -> Result<Report, Error> {
    let prompter = TerminalPrompter::new(ops, args.consent);
    let observer = TerminalObserver { ops, offers_login: !args.consent.yes && !args.format.json };
    let plan = Import::plan(ops, request, &prompter, &observer)?;
    let planned = plan.report();
    if planned.moves.is_empty() {
        if !planned.stays.is_empty() && !args.format.json {
            report::print(ops, &planned, Stream::Err);
            ui::say("There is nothing to move.");
        }
        return Ok(planned);
    }
    report::print(ops, &planned, Stream::Err);
    let done = ui::approve_and_commit(ops, plan, args.consent)?;
    if !args.format.json {
        report::print_conclusion(&done);
    }
    Ok(done)
}
