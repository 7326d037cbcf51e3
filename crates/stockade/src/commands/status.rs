//! `stockade status`

use std::path::Path;
use std::time::{Duration, SystemTime};

use stockade_diagnostics::text;
use stockade_ops::status::{self, Addon, AddonState, OpenCall, Session, Status, WaitingCall};
use stockade_ops::{Ops, count};

use crate::args::Format;
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Stream, Table, Tone};

// `--json` has all that these limits leave out.
const MAX_SESSIONS: usize = 20;
const MAX_WAITING_CALLS: usize = 10;
const MAX_IDLE_NAMES: usize = 8;
const MAX_OPEN_CALLS: usize = 3;
const MAX_NAME_CHARS: usize = 40;
const MAX_PROBLEM_CHARS: usize = 200;

pub(super) fn run(ops: &Ops, format: Format) -> Outcome {
    let status = status::status(ops);
    if format.json {
        ui::json(&status);
        return DONE;
    }
    if status.sessions.is_empty() && status.not_answering.is_empty() {
        ui::say("No client is using Stockade now.");
        ui::hint(
            "`stockade import` connects your clients; `stockade activity` shows what they did",
        );
        return DONE;
    }

    print_waiting(&status.waiting);
    let newest = status.sessions.len().saturating_sub(MAX_SESSIONS);
    for session in &status.sessions[newest..] {
        print_session(ops, session);
    }
    if newest > 0 {
        ui::say(&format!("{} left out; --json has all.\n", count(newest, "older session")));
    }
    for pid in &status.not_answering {
        ui::say(&format!(
            "The gateway with the process id {pid} does not answer. Its client may be suspended.\n"
        ));
    }
    ui::say(&totals(&status));
    DONE
}

fn print_waiting(waiting: &[WaitingCall]) {
    if waiting.is_empty() {
        return;
    }
    Stream::Out.heading("Waiting for you");
    let mut table = Table::indented();
    for call in waiting.iter().take(MAX_WAITING_CALLS) {
        table.row([
            Tone::Warning.cell(&call.id),
            call.addon.as_str().into(),
            short(&call.tool).into(),
            Tone::Quiet.cell(format!("for {}", time_since(&call.since))),
        ]);
    }
    table.print(Stream::Out);
    if waiting.len() > MAX_WAITING_CALLS {
        ui::say(&format!("  and {} more", waiting.len() - MAX_WAITING_CALLS));
    }
    ui::say("  Run `stockade requests` to see the arguments, and to decide.\n");
}

fn print_session(ops: &Ops, session: &Session) {
    let is_http = session.gateways.iter().all(|gateway| gateway.transport == "http");
    let client = match &session.client {
        Some(name) => short(name),
        None if is_http => "The HTTP gateway".to_owned(),
        None => "A client".to_owned(),
    };
    Stream::Out.heading(&format!("{client} in {}", ops.abbreviate(Path::new(&session.workspace))));
    let gateways = count(session.gateways.len(), "gateway");
    let own_memory = session.gateways.iter().map(|gateway| gateway.memory_bytes).sum();
    let facts = format!("session {}, up {}, {gateways}", session.id, time_since(&session.started));
    ui::say(&format!("  {facts}{}", with_memory(own_memory)));
    if let Some(outage) = session.gateways.iter().find_map(|gateway| gateway.outage.as_deref()) {
        ui::say(&format!("  {}", text::one_line(outage)));
    }

    let (idle, others): (Vec<_>, Vec<_>) = session.addons.iter().partition(|addon| {
        addon.status.state == AddonState::Idle && addon.status.open_calls.is_empty()
    });
    let mut table = Table::indented();
    for Addon { status, memory_bytes } in others {
        let tone = match status.state {
            AddonState::Running => Tone::Good,
            AddonState::Idle | AddonState::Starting | AddonState::Stopping => Tone::Plain,
            AddonState::Failing | AddonState::Paused | AddonState::Withheld => Tone::Warning,
        };
        let detail = match &status.problem {
            Some(problem) => text::shorten(first_line(problem), MAX_PROBLEM_CHARS).into_owned(),
            None => describe_open_calls(&status.open_calls),
        };
        table.row([
            short(&status.name).into(),
            tone.cell(status.state.label()),
            memory_bytes.map(mebibytes).unwrap_or_default().into(),
            detail.into(),
        ]);
    }
    table.print(Stream::Out);
    if !idle.is_empty() {
        let names: Vec<_> = idle.iter().map(|addon| short(&addon.status.name)).collect();
        ui::say(&format!("  idle: {}", first_few(names, MAX_IDLE_NAMES)));
    }
    ui::say("");
}

fn describe_open_calls(calls: &[OpenCall]) -> String {
    let describe = |call: &OpenCall| {
        format!("{} ({})", short(&call.tool), rounded(Duration::from_secs(call.seconds)))
    };
    first_few(calls.iter().map(describe).collect(), MAX_OPEN_CALLS)
}

fn totals(status: &Status) -> String {
    format!(
        "{}, {} running, {}, {} waiting{}.",
        count(status.sessions.len(), "session"),
        count(status.running_addons, "addon"),
        count(status.open_calls, "open call"),
        status.waiting.len(),
        with_memory(status.memory_bytes),
    )
}

fn first_few(items: Vec<String>, limit: usize) -> String {
    if items.len() <= limit {
        return items.join(", ");
    }
    format!("{} and {} more", items[..limit].join(", "), items.len() - limit)
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

fn short(name: &str) -> String {
    text::one_line(&text::shorten(name, MAX_NAME_CHARS)).into_owned()
}

fn with_memory(bytes: Option<u64>) -> String {
    bytes.map(|bytes| format!(", {}", mebibytes(bytes))).unwrap_or_default()
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

fn time_since(time: &str) -> String {
    let then = humantime::parse_rfc3339(time).unwrap_or_else(|_| SystemTime::now());
    rounded(then.elapsed().unwrap_or_default())
}

fn rounded(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
