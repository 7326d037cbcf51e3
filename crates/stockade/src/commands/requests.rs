//! `stockade requests`

use stockade_diagnostics::text;
use stockade_ops::requests::{self, Allow, Deny, WaitingCall};
use stockade_ops::{Error, Ops, commit_unasked, count};

use crate::args::requests::{Requests, RequestsCommand};
use crate::args::{Consent, Format};
use crate::failure::{DONE, Failure, Outcome};
use crate::ui::{self, Stream};

pub(super) fn run(ops: &Ops, args: Requests) -> Outcome {
    match args.command {
        None => list(ops, args.format),
        Some(RequestsCommand::List(format)) => list(ops, format),
        Some(RequestsCommand::Allow { id, session }) => allow(ops, &id, session),
        Some(RequestsCommand::Deny { id, all: _ }) => deny(ops, id),
    }
}

fn list(ops: &Ops, format: Format) -> Outcome {
    let calls = requests::list(ops);
    if format.json {
        ui::json(&calls);
    } else if calls.is_empty() {
        ui::say("No call is waiting.");
    } else {
        for call in &calls {
            print_call(call);
        }
        ui::hint("answer with `stockade requests allow ID` or `stockade requests deny ID`");
    }
    DONE
}

fn print_call(call: &WaitingCall) {
    Stream::Out.heading(&format!("{}  {}  {}", call.id, call.addon, call.tool));
    let client = call.client.as_deref().unwrap_or("a client");
    let asker = if call.via == "client" { ", which is asking too" } else { "" };
    let rows = [
        ("Arguments", call.arguments.clone()),
        ("Why", call.why.clone()),
        ("From", format!("{client} in session {}{asker}", call.session)),
        ("Since", call.since.clone()),
    ];
    for (label, value) in rows {
        ui::say(&format!("  {label:<10} {}", text::one_line(&value)));
    }
    ui::say("");
}

fn allow(ops: &Ops, id: &str, is_for_session: bool) -> Outcome {
    if !ui::stdin_is_terminal() {
        return Err(Failure::new(
            "only a person can allow a call, and there is no terminal to ask on",
            "run it in a terminal",
        ));
    }
    let plan = Allow::plan(ops, id, is_for_session)?;
    ui::status(plan.question());
    let allowed = match ui::approve_and_commit(ops, plan, Consent { yes: false }) {
        Err(Error::Declined) => {
            let hint = format!("`stockade requests deny {id}` refuses it");
            return Err(Failure::new("not allowed; the call still waits", hint));
        }
        other => other?,
    };
    ui::say(if is_for_session { "Allowed for the session." } else { "Allowed." });
    if allowed.awaits_client {
        ui::hint("the call goes ahead once you accept or close the client's own prompt");
    }
    DONE
}

fn deny(ops: &Ops, id: Option<String>) -> Outcome {
    match commit_unasked(ops, Deny::plan(id))? {
        0 => ui::say("No call is waiting."),
        denied => ui::say(&format!("Denied {}.", count(denied, "call"))),
    }
    DONE
}
