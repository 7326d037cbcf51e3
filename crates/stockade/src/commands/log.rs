//! `stockade log` and `stockade addon logs`

use std::cell::Cell;

use serde_json::{Map, Value, json};
use stockade_diagnostics::{explain, text};
use stockade_ops::activity::{Time, local_zone};
use stockade_ops::logs::{self, Log, Verified};
use stockade_ops::{Error, Ops, count, log_filter, unquoted};
use stockade_sandbox::NO_NAMESPACES;

use crate::args::admin::{self, LogCommand};
use crate::args::{Format, Tail};
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Stream};

const CONTINUED: &str = "    ";

type Record = Map<String, Value>;

pub(super) fn run(ops: &Ops, mut args: admin::Log) -> Outcome {
    super::addon::name::resolve_option(ops, &mut args.addon);
    let args = &args;
    if let Some(LogCommand::Verify(format)) = args.command {
        return verify(ops, format);
    }
    // The log shows its times in UTC, so a date that is copied from it has to mean that.
    let start =
        args.since.map(|since| since.with_dates_in_utc().resolve(Time::now(), &local_zone(ops)));
    // The records' times are all in this format, so they compare as text.
    let since = start.map(|start| start.to_string());
    let mut wanted_values: Vec<_> = [&args.addon, &args.event]
        .into_iter()
        .flatten()
        .map(|value| json!(value).to_string())
        .collect();
    wanted_values.extend(args.session.clone());

    let format = args.tail.format;
    if let Some(event) = &args.event {
        refuse_or_warn(log_filter::check_event(ops, event), format.json)?;
    }
    // What is followed may be about to be installed, or to start.
    let checked = check_addon_and_session(ops, args.addon.as_deref(), args.session.as_deref());
    refuse_or_warn(checked, format.json || args.tail.follow)?;
    let width = Stream::Out.width().unwrap_or(usize::MAX);
    let has_found = Cell::new(false);
    let outcome = print_tail(Log::audit(ops, start, args.tail.follow)?, &args.tail, |line| {
        // Most lines can be ruled out without being parsed.
        let lacks_a_value = wanted_values.iter().any(|value| !line.contains(value));
        if lacks_a_value || since.as_deref().is_some_and(|since| is_before(line, since)) {
            return None;
        }
        let record: Record = serde_json::from_str(line).ok()?;
        if !is_wanted(&record, args, since.as_deref()) {
            return None;
        }
        has_found.set(true);
        Some(if args.tail.format.json { line.to_owned() } else { describe(&record, width) })
    });
    let is_for_a_person = !format.json && args.tail.lines != Some(0);
    if outcome.is_ok() && is_for_a_person && !has_found.get() {
        ui::status("No such record.");
    }
    outcome
}

/// A script that asks for JSON has always been given an empty answer for a filter that matches
/// nothing, so it only gets a warning.
pub(super) fn refuse_or_warn(checked: Result<(), Error>, only_warns: bool) -> Result<(), Error> {
    match checked {
        Err(error) if only_warns => ui::warn(&explain(&error)),
        checked => checked?,
    }
    Ok(())
}

pub(super) fn check_addon_and_session(
    ops: &Ops,
    addon: Option<&str>,
    session: Option<&str>,
) -> Result<(), Error> {
    if let Some(addon) = addon {
        log_filter::check_addon(ops, addon)?;
    }
    session.map_or(Ok(()), |start| log_filter::check_session(ops, start))
}

/// A record's own time comes before any other member that has that name.
fn is_before(line: &str, since: &str) -> bool {
    line.split_once(r#""time":""#).is_some_and(|(_, from_time_on)| from_time_on < since)
}

fn is_wanted(record: &Record, args: &admin::Log, since: Option<&str>) -> bool {
    let field = |key: &str| record.get(key).and_then(Value::as_str);
    args.addon.as_deref().is_none_or(|addon| field("addon") == Some(addon))
        && args.event.as_deref().is_none_or(|event| field("event") == Some(event))
        && args
            .session
            .as_deref()
            .is_none_or(|start| field("session").is_some_and(|id| id.starts_with(start)))
        && since.is_none_or(|since| field("time") >= Some(since))
}

/// A record that is wider than `width` goes on in further lines, between two of its fields.
fn describe(record: &Record, width: usize) -> String {
    let field = |key: &str| {
        record.get(key).filter(|value| !value.is_null()).map(unquoted).unwrap_or_default()
    };
    // The session's id stands for its client and workspace, which would otherwise fill every line.
    let shows_whose = matches!(field("event").as_str(), "launch" | "call_refused" | "call_blocked");
    let is_about_a_client = record.contains_key("file");
    let mut details = Vec::new();
    for (key, value) in record {
        if value.is_null() || value == "" {
            continue;
        }
        match key.as_str() {
            "seq" | "time" | "event" | "addon" | "hash" | "prev" | "content_hash" => {}
            "workspace" if !shows_whose => {}
            "client" if !shows_whose && !is_about_a_client => {}
            // The quotes show where the command ends.
            "grant" => details.push(format!("grant={value}")),
            "enforcement" => details.push(describe_enforcement(value)),
            _ => details.push(format!("{key}={}", unquoted(value))),
        }
    }
    let start = format!("{}  {:<8}  {} ", field("time"), field("event"), field("addon"));
    details.insert(0, start);
    let pieces: Vec<_> =
        details.iter().map(|piece| format!("{} ", text::one_line(piece))).collect();
    let room = width.saturating_sub(CONTINUED.len());
    ui::fill_lines(pieces.iter().map(String::as_str), room).join(&format!("\n{CONTINUED}"))
}

fn describe_enforcement(report: &Value) -> String {
    let mut text = format!("sandboxed={}", report["sandboxed"]);
    let notes = report["notes"].as_array().into_iter().flatten();
    for note in notes.filter(|note| note.as_str().is_some_and(|it| it.starts_with(NO_NAMESPACES))) {
        text += &format!(" note={note}");
    }
    text
}

pub(super) fn of_addon(ops: &Ops, name: &str, tail: &Tail) -> Outcome {
    let log = Log::of_addon(ops, name)?;
    if !log.exists() {
        ui::status(&format!("{name} has printed nothing yet."));
    }
    print_tail(log, tail, |line| {
        Some(if tail.format.json { addon_line_json(line) } else { line.to_owned() })
    })
}

/// The line has the form `TIME SOURCE: TEXT`.
fn addon_line_json(line: &str) -> String {
    let (time, rest) = line.split_once(' ').unwrap_or_default();
    let (source, text) = rest.split_once(": ").unwrap_or(("", rest));
    json!({ "time": time, "source": source, "text": text }).to_string()
}

/// Prints what `render` makes of each line, which with `--json` must be JSON. A line for which
/// `render` returns `None` is left out.
fn print_tail(mut log: Log, tail: &Tail, render: impl Fn(&str) -> Option<String>) -> Outcome {
    let print = if tail.format.json { ui::raw_json } else { ui::say };
    if let Some(count) = tail.lines {
        for line in log.last_lines(count, &render)? {
            print(&line);
        }
    } else {
        log.read_history(&mut |text| {
            for line in text.lines().filter_map(&render) {
                print(&line);
            }
        })?;
    }
    while tail.follow && ui::wait_unless_output_closed() {
        for line in log.new_lines()?.lines().filter_map(&render) {
            print(&line);
        }
    }
    DONE
}

fn verify(ops: &Ops, format: Format) -> Outcome {
    let verified = logs::verify_audit_log(ops);
    if format.json {
        ui::json(&match &verified {
            Ok(verified) => json!({ "ok": true, "records": verified.records, "error": null }),
            Err(error) => json!({ "ok": false, "records": null, "error": error.to_string() }),
        });
    }
    let Verified { records, first } = verified?;
    if !format.json {
        let mut summary = format!("The chain holds, over {}.", count(records as usize, "record"));
        if first > 1 {
            summary += &format!(" Those before record {first} were rotated away.");
        }
        ui::say(&summary);
    }
    DONE
}
