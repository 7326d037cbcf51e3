//! `stockade ask`

use stockade_console::protocol::{Answer, PlanRequest, Progress, Reply, Request};
use stockade_console::{Client, Code, Error};
use stockade_launch::UserContext;

use crate::args::console::Ask;
use crate::failure::{DONE, Failure, Outcome};
use crate::locked;
use crate::ui::{self, Stream, Table, Tone};

pub(super) fn run(Ask { file, oracles, input, intent, format }: Ask) -> Outcome {
    let mut plan = PlanRequest { oracles, intent, ..PlanRequest::default() };
    match file.split_once('/') {
        Some((source, key)) => (plan.source, plan.key) = (Some(source.into()), Some(key.into())),
        None if file.starts_with("f_") => plan.handle = Some(file),
        None => {
            let hint = "write it as SOURCE/KEY, such as tickets/invoice.pdf";
            return Err(Failure::usage(format!("`{file}` names no source"), hint));
        }
    }
    for binding in input {
        let unbound =
            || Failure::usage("an --input has no `=`", "write --input ORACLE.INPUT='${name}'");
        let (input, placeholder) = binding.split_once('=').ok_or_else(unbound)?;
        plan.inputs.insert(input.into(), placeholder.into());
    }
    let user = &UserContext::detect()?;
    let console = locked::client(user, &user.store.rules()?);
    let answered = wait_for(&console, plan).inspect_err(|error| {
        if format.json {
            ui::json(&locked::refusal(error));
        }
    })?;
    match &answered {
        Progress::Answered { handle, answers } if !format.json => {
            print(&console, answers);
            ui::status(&format!("To ask more about this file, name it as {handle}."));
        }
        _ => ui::json(&answered),
    }
    DONE
}

fn wait_for(console: &Client, plan: PlanRequest) -> Result<Progress, Error> {
    let mut request = Request::Plan(plan);
    loop {
        match console.request(&request)? {
            Reply::Progress(Progress::Pending { plan_id } | Progress::Running { plan_id }) => {
                if matches!(request, Request::Plan(_)) {
                    ui::status(&format!("Waiting for the human to decide {plan_id}."));
                }
                request = Request::Run { plan_id, wait_secs: None };
            }
            Reply::Progress(done) => return Ok(done),
            _ => return Err(Code::Fault.into()),
        }
    }
}

fn print(console: &Client, answers: &[Answer]) {
    let listed = if let Ok(Reply::Oracles { oracles }) = console.request(&Request::Oracles) {
        oracles
    } else {
        Vec::new()
    };
    let mut table = Table::default();
    for Answer { identity, result, .. } in answers {
        let oracle = listed.iter().find(|oracle| oracle.identity == *identity);
        let (result, meaning) = match result {
            Some(0) => ("0".into(), oracle.map(|oracle| &*oracle.zero)),
            Some(_) => ("1".into(), oracle.map(|oracle| &*oracle.one)),
            None => (Tone::Bad.cell("plugin_error"), Some("no answer, which is not a 0")),
        };
        table.row([
            super::oracle::title(identity),
            result,
            Tone::Quiet.cell(meaning.unwrap_or_default()),
        ]);
    }
    table.print(Stream::Out);
}
