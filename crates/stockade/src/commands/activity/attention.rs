//! The section on what needs attention.

use stockade_ops::activity::{Attention, Concern};

use super::Screen;
use super::layout::{heading, wrap};
use crate::ui::{self, Stream, Table, Tone};

/// How many things of one kind are shown, for everyone and for one addon or session.
const MAX_EACH: usize = 5;
const MAX_EACH_FILTERED: usize = 20;
const LABEL_WIDTH: usize = 8;
/// The columns before a message: the indent, the label and a gap.
const MARGIN: usize = 2 + LABEL_WIDTH + 2;

pub(super) fn print(screen: &Screen<'_>) {
    let summary = screen.summary;
    if summary.attention.is_empty() {
        return;
    }
    let limit = if screen.is_filtered() { MAX_EACH_FILTERED } else { MAX_EACH };
    let mut table = Table::indented();
    for same_kind in summary.attention.chunk_by(|one, next| one.kind == next.kind) {
        for attention in same_kind.iter().take(limit) {
            add(&mut table, screen, attention);
        }
        if same_kind.len() > limit {
            let more = same_kind.len() - limit;
            table.row([
                "".into(),
                Tone::Quiet.cell(format!("and {more} more of this kind; see --json")),
            ]);
        }
    }
    if summary.left_out.attention > 0 {
        let text = format!("{} older ones are only in `stockade log`", summary.left_out.attention);
        table.row(["".into(), Tone::Quiet.cell(text)]);
    }
    heading("Needs attention");
    table.print(Stream::Out);
    ui::say("");
}

fn add(table: &mut Table, screen: &Screen<'_>, attention: &Attention) {
    let when = match (attention.last.map(|last| screen.time(last)), attention.count) {
        (None, _) => String::new(),
        (Some(last), _) if attention.kind == Concern::Waiting => format!(" (since {last})"),
        (Some(last), 1) => format!(" ({last})"),
        (Some(last), count) => format!(" ({count} times, last {last})"),
    };
    let (label, tone) = label(attention.kind);
    for (index, line) in wrap(&format!("{}{when}", attention.message), MARGIN).iter().enumerate() {
        let label = if index == 0 { label } else { "" };
        table.row([tone.cell(format!("{label:LABEL_WIDTH$}")), line.into()]);
    }
    // A command is never broken, so that it can be copied. Its own label sets it apart from a
    // message, in which an addon could spell out another.
    if let Some(command) = &attention.next_step {
        let is_grant = command.starts_with("stockade addon allow ");
        let label = if is_grant { "to allow" } else { "next" };
        table.row([Tone::Quiet.cell(format!("{label:>LABEL_WIDTH$}")), command.into()]);
    }
}

fn label(concern: Concern) -> (&'static str, Tone) {
    match concern {
        Concern::Waiting => ("WAITING", Tone::Warning),
        Concern::Flow => ("FLOW", Tone::Bad),
        Concern::Warning => ("WARNING", Tone::Bad),
        Concern::Denied => ("DENIED", Tone::Warning),
        Concern::Withheld => ("WITHHELD", Tone::Warning),
        Concern::Blocked => ("BLOCKED", Tone::Warning),
        Concern::Hidden => ("HIDDEN", Tone::Warning),
        Concern::Refused => ("REFUSED", Tone::Warning),
        Concern::Failing | Concern::HookFailed => ("FAILED", Tone::Bad),
        Concern::RecordsLost | Concern::Unreadable => ("LOG", Tone::Bad),
    }
}
