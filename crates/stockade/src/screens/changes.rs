//! The differences between two versions of an addon.

use stockade_ops::addons::Change;

use crate::ui::{Cell, Stream, Table, Tone};

/// Only the lists of files and of packages are ever cut short, never a grant or a tool.
const SHORTENED_PARTS: [&str; 2] = ["code", "dependencies"];
const MAX_LISTED: usize = 60;

pub(crate) fn print_changes(changes: &[Change], stream: Stream) {
    let mut table = Table::indented();
    for group in changes.chunk_by(|one, next| one.part == next.part) {
        let part = group[0].part;
        let mut lines: Vec<_> = group.iter().map(change_cell).collect();
        if SHORTENED_PARTS.contains(&part) && lines.len() > MAX_LISTED {
            lines.truncate(MAX_LISTED);
            lines.push(format!("and {} more; --json lists all", group.len() - MAX_LISTED).into());
        }
        table.field(part, lines);
    }
    if changes.iter().any(hides_stored_value) {
        table.field("in clear", ["what is hidden here is stored in clear in the config"]);
    }
    table.print(stream);
}

fn hides_stored_value(change: &Change) -> bool {
    let is_masked = |value: &str| value == "(hidden)" || value.contains("[REDACTED:");
    change.part == "wiring" && change.new.as_deref().is_some_and(is_masked)
}

fn change_cell(Change { what, old, new, .. }: &Change) -> Cell {
    match (old, new) {
        (Some(old), Some(new)) => Tone::Warning.cell(format!("~ {what}: {old} -> {new}")),
        (Some(old), None) => Tone::Bad.cell(format!("- {what}: {old}")),
        (None, new) => Tone::Good.cell(format!("+ {what}: {}", new.as_deref().unwrap_or_default())),
    }
}
