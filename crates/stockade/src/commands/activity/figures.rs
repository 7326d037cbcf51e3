//! Counts, as words and as tables.

use stockade_ops::activity::{Approvals, Counts, ToolSummary};

use super::layout::{fit, note};
use crate::ui::{self, Cell, Stream, Table, Tone};

const TITLES: [&str; 7] = ["CALLS", "ERRORS", "REFUSED", "DENIALS", "MASKED", "ASKED", "FLOWS"];
/// With these, a table of counts is 80 columns wide.
const NAME_WIDTH: usize = 19;
const MIN_CALLS_WIDTH: usize = 7;
const TOOL_NAME_WIDTH: usize = 45;

/// A table with a row of counts for each name.
pub(super) struct Figures(Table);

impl Figures {
    pub(super) fn new(title: &str) -> Self {
        let mut table = Table::indented();
        let titles = TITLES
            .iter()
            .enumerate()
            .map(|(column, title)| Tone::Quiet.cell(aligned(title, column)));
        table.row([Tone::Quiet.cell(format!("{title:NAME_WIDTH$}"))].into_iter().chain(titles));
        Self(table)
    }

    pub(super) fn row(&mut self, name: &str, counts: &Counts) {
        let figures = [
            (counts.calls, Tone::Plain),
            (counts.errors, Tone::Plain),
            (counts.refusals, Tone::Warning),
            (counts.denials, Tone::Warning),
            (counts.masked, Tone::Plain),
            (counts.approvals.asked, Tone::Plain),
            (counts.flows, Tone::Bad),
        ];
        let mut cells = vec![Cell::from(fit(name, NAME_WIDTH))];
        for (column, (number, tone)) in figures.into_iter().enumerate() {
            let tone = if number == 0 { Tone::Quiet } else { tone };
            cells.push(tone.cell(aligned(&number.to_string(), column)));
        }
        self.0.row(cells);
    }

    pub(super) fn print(&self) {
        self.0.print(Stream::Out);
    }
}

fn aligned(text: &str, column: usize) -> String {
    let width = if column == 0 { MIN_CALLS_WIDTH } else { TITLES[column].len() };
    format!("{text:>width$}")
}

pub(super) fn print_tools(tools: &[ToolSummary], limit: usize) {
    if tools.is_empty() {
        return;
    }
    let mut table = Table::indented();
    table.row(["TOOL", "  CALLS", "ERRORS", "MEAN TIME"].map(|title| Tone::Quiet.cell(title)));
    for ToolSummary { name, calls, errors, ms } in tools.iter().take(limit) {
        let mean = ms / calls.max(&1);
        let cells = [
            fit(name, TOOL_NAME_WIDTH),
            format!("{calls:7}"),
            format!("{errors:6}"),
            format!("{mean:6} ms"),
        ];
        table.row(cells.map(Cell::from));
    }
    ui::say("");
    table.print(Stream::Out);
    if tools.len() > limit {
        note(
            "  ",
            &format!(
                "Left out: {}. See --json.",
                counted((tools.len() - limit) as u64, "less used tool")
            ),
        );
    }
}

pub(super) fn counted(number: u64, noun: &str) -> String {
    stockade_ops::count(usize::try_from(number).unwrap_or(usize::MAX), noun)
}

/// `12 calls, 1 error, 2 denials`
pub(super) fn in_words(counts: &Counts) -> String {
    let mut parts = Vec::new();
    for (number, noun) in [
        (counts.calls, "call"),
        (counts.errors, "error"),
        (counts.refusals, "refusal"),
        (counts.reads, "read"),
        (counts.denials, "denial"),
        (counts.masked, "masked secret"),
        (counts.approvals.asked, "approval request"),
        (counts.flows, "flow"),
    ] {
        if number > 0 {
            parts.push(counted(number, noun));
        }
    }
    if parts.is_empty() { "No calls".to_owned() } else { parts.join(", ") }
}

pub(super) fn approvals_in_words(approvals: &Approvals) -> Option<String> {
    let Approvals { asked, allowed, denied, unanswered } = *approvals;
    (asked > 0)
        .then(|| format!("Approvals: {allowed} allowed, {denied} denied, {unanswered} unanswered."))
}
