//! The section on sessions.

use std::path::Path;

use console::measure_text_width;
use stockade_ops::Ops;
use stockade_ops::activity::SessionSummary;

use super::figures::{counted, in_words};
use super::layout::{column_width, fit, fit_path, heading, note, paragraph, wrap};
use super::{Screen, hosts};
use crate::ui::{self, Stream, Table};

const MAX_SESSIONS: usize = 10;
/// How many addons of a session are shown, beside other sessions and alone.
const MAX_ADDONS: usize = 5;
const MAX_ADDONS_ALONE: usize = 20;
const MAX_HOSTS: usize = 3;
const NAME_WIDTH: usize = 20;
/// What is left of a line beside its indent.
const TITLE_WIDTH: usize = 78;
const MIN_WORKSPACE_WIDTH: usize = 12;

pub(super) fn print(ops: &Ops, screen: &Screen<'_>) {
    let summary = screen.summary;
    let (quiet, active): (Vec<_>, Vec<_>) =
        summary.sessions.iter().partition(|session| session.counts.is_quiet());
    if active.is_empty() {
        return;
    }
    ui::say("");
    heading("Sessions, the latest first");
    let limit = if active.len() == 1 { MAX_ADDONS_ALONE } else { MAX_ADDONS };
    for session in active.iter().take(MAX_SESSIONS) {
        ui::say(&format!("  {}", title(ops, screen, session)));
        print_addons(session, limit);
    }

    let older = active.len().saturating_sub(MAX_SESSIONS) + summary.left_out.sessions;
    if older > 0 {
        let older = counted(older as u64, "older session");
        note("  ", &format!("Left out: {older}. See --until WHEN, or --json."));
    }
    if !quiet.is_empty() {
        note(
            "  ",
            &format!("Left out: {} without a call.", counted(quiet.len() as u64, "session")),
        );
    }
}

fn title(ops: &Ops, screen: &Screen<'_>, session: &SessionSummary) -> String {
    let mut times = screen.time(session.first);
    let end = screen.zone.briefly(session.last, session.first);
    if !times.ends_with(&end) {
        times += &format!(" to {end}");
    }
    let Some(id) = &session.id else { return format!("(no session recorded)  {times}") };
    let client = session.client.as_deref().unwrap_or("(unnamed client)");
    let title = format!("{}  {}  {times}", fit(id, NAME_WIDTH), fit(client, NAME_WIDTH));
    let room = TITLE_WIDTH.saturating_sub(measure_text_width(&title) + 2);
    match &session.workspace {
        Some(workspace) if room >= MIN_WORKSPACE_WIDTH => {
            format!("{title}  {}", fit_path(&ops.abbreviate(Path::new(workspace)), room))
        }
        _ => title,
    }
}

fn print_addons(session: &SessionSummary, limit: usize) {
    let mut addons: Vec<_> = session.addons.iter().collect();
    addons.retain(|addon| !addon.counts.is_quiet() || !addon.hosts.hosts.is_empty());
    if addons.is_empty() {
        return paragraph("    ", &in_words(&session.counts));
    }
    let margin =
        4 + column_width(addons.iter().take(limit).map(|addon| &addon.name), NAME_WIDTH) + 2;
    let mut table = Table::indented();
    for addon in addons.iter().take(limit) {
        let mut words = in_words(&addon.counts);
        if !addon.hosts.hosts.is_empty() {
            words += &format!("; reached {}", hosts::list(&addon.hosts, MAX_HOSTS));
        }
        for (index, line) in wrap(&words, margin).iter().enumerate() {
            let name = if index == 0 { fit(&addon.name, NAME_WIDTH) } else { String::new() };
            table.row([format!("  {name}").into(), line.into()]);
        }
    }
    table.print(Stream::Out);
    let in_all = in_words(&session.counts);
    let refusals: u64 = addons.iter().map(|addon| addon.counts.refusals).sum();
    if session.has_more_addons {
        note("    ", &format!("and more; in all: {in_all}"));
    } else if addons.len() > limit {
        let more = counted((addons.len() - limit) as u64, "more addon");
        note("    ", &format!("and {more}; in all: {in_all}"));
    } else if session.counts.refusals > refusals {
        let others = counted(session.counts.refusals - refusals, "refusal");
        note("    ", &format!("and {others} that named no addon"));
    }
}
