//! A plan, as the person who decides it sees it.

use stockade_ops::console::{FileState, Requester, Ticket};
use stockade_ops::count;

use crate::screens::oracle_title;
use crate::ui::{self, Cell, Stream, Table, Tone};

/// Copies of a file share one budget, so an agent that could read it would learn which are equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileBudget {
    Shown,
    Hidden,
}

pub(super) fn print_ticket(ticket: &Ticket, file_budget: FileBudget) {
    let plan = &ticket.terms.plan;
    ui::status("");
    Stream::Err.heading(&format!("Plan {}", plan.id));

    let mut table = Table::indented();
    table.field("who", requester_cells(&plan.requester));
    let intent =
        if plan.intent.is_empty() { "none given".to_owned() } else { format!("{:?}", plan.intent) };
    table.field("intent", [intent]);
    table.field("file", [format!("{}/{}", plan.source, plan.key)]);
    if plan.production {
        table.field("", [Tone::Warning.cell("in a production source")]);
    }
    if let Some(handle) = &plan.handle {
        table.field("", [format!("as it was when {handle} was made")]);
    }
    for question in &plan.questions {
        let meaning = &question.meaning;
        table.field("oracle", [oracle_title(&question.identity)]);
        table.field("", [question.as_asked()]);
        table.field("", [format!("1: {}", meaning.one), format!("0: {}", meaning.zero)]);
    }
    table.field("values", plan.placeholders().into_keys().map(|name| describe_value(ticket, name)));
    table.field("budget", budget_cells(ticket, file_budget));
    table.print(Stream::Err);
}

fn requester_cells(requester: &Requester) -> Vec<Cell> {
    let Requester { uid, pid, .. } = requester;
    let account = requester.account.as_deref().unwrap_or("an account");
    let program = requester.program.as_deref().unwrap_or("hidden");
    let mut cells = vec![format!("{account} (uid {uid}), process {pid} ({program})").into()];
    if requester.can_bypass_console {
        let bypass = "that account can also read the file itself, unless a sandbox stops it";
        cells.push(Tone::Warning.cell(bypass));
    }
    cells
}

fn describe_value(ticket: &Ticket, placeholder: &str) -> String {
    let fits = ticket.remembered.get(placeholder);
    let state = match fits {
        None => "will be asked for",
        Some(true) => "is the one typed earlier",
        Some(false) => "was typed earlier, and does not fit here; :forget at the console wipes it",
    };
    format!("${{{placeholder}}} {state}")
}

fn budget_cells(ticket: &Ticket, shown: FileBudget) -> Vec<Cell> {
    let Ticket { terms, file_budget, handle_budget, repeats, .. } = ticket;
    if let FileState::Unreadable(reason) = &terms.file {
        return vec![Tone::Bad.cell(format!(
            "none: the file cannot be read: {reason}. The agent would get E_FETCH_FAILED"
        ))];
    }
    let cost = count(terms.plan.cost() as usize, "answer");
    if shown == FileBudget::Hidden {
        return vec![
            format!("{cost}, of {handle_budget} left for its handle").into(),
            Tone::Quiet.cell("the file's own is not shown, since the agent can read this window"),
        ];
    }
    let mut cells = if *file_budget < ticket.file_cost() {
        let cost = count(ticket.file_cost() as usize, "new answer");
        vec![
            Tone::Bad.cell(format!(
                "{cost} asked, and {file_budget} left for this file. The agent would get E_BUDGET_SPENT"
            )),
            Tone::Quiet.cell("`stockade console budget FILE --reset` renews it"),
        ]
    } else {
        let left = format!("{file_budget} left for this file and {handle_budget} for its handle");
        vec![format!("{cost}, of {left}").into()]
    };
    if !repeats.is_empty() {
        cells
            .push(format!("answered before, and free for the file: {}", repeats.join(", ")).into());
    }
    cells
}
