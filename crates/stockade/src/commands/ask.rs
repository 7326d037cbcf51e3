//! `stockade ask`

use stockade_ops::console::protocol::{Answer, PlanRequest, Progress, Reply, Request};
use stockade_ops::console::{self, Client, Code, ConsoleError};
use stockade_ops::{Error, Ops};

use crate::args::console::Ask;
use crate::failure::{DONE, Failure, Outcome};
use crate::screens::oracle_title;
use crate::ui::{self, Stream, Table, Tone};

const HANDLE_PREFIX: &str = "f_";

pub(super) fn run(ops: &Ops, args: Ask) -> Outcome {
    let format = args.format;
    let plan = plan_request(args)?;
    let client = console::agent_client(ops)?;
    match wait_for_answers(&client, plan) {
        Ok(Progress::Answered { handle, answers }) if !format.json => {
            print_answers(&client, &answers);
            ui::status(&format!("To ask more about this file, name it as {handle}."));
        }
        Ok(progress) => ui::json(&progress),
        Err(error) => {
            if format.json {
                ui::json(&console::refusal_for_agent(&error));
            }
            return Err(Error::from(error).into());
        }
    }
    DONE
}

fn plan_request(Ask { file, oracles, input, intent, .. }: Ask) -> Result<PlanRequest, Failure> {
    let mut plan = PlanRequest { oracles, intent, ..PlanRequest::default() };
    if let Some((source, key)) = file.split_once('/') {
        plan.source = Some(source.to_owned());
        plan.key = Some(key.to_owned());
    } else if file.starts_with(HANDLE_PREFIX) {
        plan.handle = Some(file);
    } else {
        let hint = "write it as SOURCE/KEY, such as tickets/invoice.pdf";
        return Err(Failure::usage(format!("`{file}` names no source"), hint));
    }
    for binding in input {
        let Some((input, placeholder)) = binding.split_once('=') else {
            let hint = "write --input ORACLE.INPUT='${name}'";
            return Err(Failure::usage("an --input has no `=`", hint));
        };
        plan.inputs.insert(input.to_owned(), placeholder.to_owned());
    }
    Ok(plan)
}

fn wait_for_answers(client: &Client, plan: PlanRequest) -> Result<Progress, ConsoleError> {
    let mut request = Request::Plan(plan);
    loop {
        match client.request(&request)? {
            Reply::Progress(Progress::Pending { plan_id } | Progress::Running { plan_id }) => {
                if let Request::Plan(_) = request {
                    ui::status(&format!("Waiting for the human to decide {plan_id}."));
                }
                request = Request::Run { plan_id, wait_secs: None };
            }
            Reply::Progress(done) => return Ok(done),
            _ => return Err(Code::Fault.into()),
        }
    }
}

fn print_answers(client: &Client, answers: &[Answer]) {
    // Without the list, the answers are printed without their meanings.
    let oracles = match client.request(&Request::Oracles) {
        Ok(Reply::Oracles { oracles }) => oracles,
        _ => Vec::new(),
    };
    let mut table = Table::default();
    for Answer { identity, result, .. } in answers {
        let oracle = oracles.iter().find(|oracle| oracle.identity == *identity);
        let (result, meaning) = match result {
            Some(0) => ("0".into(), oracle.map_or("", |oracle| &oracle.zero)),
            Some(_) => ("1".into(), oracle.map_or("", |oracle| &oracle.one)),
            None => (Tone::Bad.cell("plugin_error"), "no answer, which is not a 0"),
        };
        table.row([oracle_title(identity), result, Tone::Quiet.cell(meaning)]);
    }
    table.print(Stream::Out);
}
