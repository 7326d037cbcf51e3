//! A plan, as the human sees it.

use stockade_console::{Requester, Ticket};

use crate::commands::oracle::title;
use crate::ui::{self, Stream, Table, Tone};

pub(super) fn show(Ticket { terms, file_budget, handle_budget, known }: &Ticket) {
    let (plan, mut table) = (&terms.plan, Table::indented());
    let Requester { uid, pid, account, program, can_bypass_console, .. } = &plan.requester;
    ui::status("");
    Stream::Err.heading(&format!("Plan {}", plan.id));
    let (account, program) =
        (account.as_deref().unwrap_or("an account"), program.as_deref().unwrap_or("hidden"));
    table.field("who", [format!("{account} (uid {uid}), process {pid} ({program})")]);
    let bypass = "that account can also read the file itself, unless a sandbox stops it";
    table.field("", can_bypass_console.then(|| Tone::Warning.cell(bypass)));
    table.field(
        "intent",
        [if plan.intent.is_empty() { "none given".into() } else { format!("{:?}", plan.intent) }],
    );
    table.field("file", [format!("{}/{}", plan.source, plan.key)]);
    table.field("", plan.production.then(|| Tone::Warning.cell("in a production source")));
    table.field("", plan.handle.as_ref().map(|handle| format!("as it was when {handle} was made")));
    for question in &plan.questions {
        table.field("oracle", [title(&question.identity)]);
        table.field("", [question.as_asked()]);
        table.field(
            "",
            [format!("1: {}", question.meaning.one), format!("0: {}", question.meaning.zero)],
        );
    }
    table.field(
        "values",
        plan.placeholders().into_keys().map(|name| {
            format!(
                "${{{name}}} {}",
                match known.get(name) {
                    None => "will be asked for",
                    Some(true) => "is the one typed earlier",
                    Some(false) =>
                        "was typed earlier, and does not fit here; :forget at the console wipes it",
                }
            )
        }),
    );
    let cost = ui::count(plan.cost() as usize, "answer");
    table.field("budget", [match &terms.file {
        Err(why) => Tone::Bad.cell(format!("none: the file cannot be read: {why}. The agent would get E_FETCH_FAILED")),
        Ok(_) if *file_budget < plan.cost() => {
            Tone::Bad.cell(format!("{cost} asked, and {file_budget} left for this file. The agent would get E_BUDGET_SPENT"))
        }
        Ok(_) => format!("{cost}, of {file_budget} left for this file and {handle_budget} for its handle").into(),
    }]);
    table.print(Stream::Err);
}
