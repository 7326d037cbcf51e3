//! `stockade log`

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use stockade_diagnostics::text;
use stockade_launch::UserContext;
use stockade_store::file::Follower;

use crate::args::admin::{Log, LogCommand};
use crate::args::{Format, Tail};
use crate::failure::{DONE, Outcome};
use crate::ui;

pub(super) fn run(args: &Log) -> Outcome {
    let log = UserContext::detect()?.store.audit_log();
    if let Some(LogCommand::Verify(format)) = args.command {
        return verify(&log, format);
    }
    // These times are all in one format, so they compare as text.
    let since = args.since.map(|since| {
        humantime::format_rfc3339_seconds(since.max(std::time::UNIX_EPOCH)).to_string()
    });
    let shown = |line: &str| {
        let record: Map<String, Value> = serde_json::from_str(line).ok()?;
        let field = |key: &str| record.get(key).and_then(Value::as_str);
        let is = |key, wanted: &Option<String>| wanted.is_none() || field(key) == wanted.as_deref();
        let is_wanted = is("addon", &args.addon)
            && is("event", &args.event)
            && field("time") >= since.as_deref();
        is_wanted.then(|| if args.tail.format.json { line.to_owned() } else { for_people(&record) })
    };
    print_tail(&log.full_files(), &log.current(), &args.tail, shown)
}

/// Prints what `shown` makes of a rotating log's lines. With `--json` that must be JSON.
pub(super) fn print_tail(
    older: &[PathBuf],
    current: &Path,
    tail: &Tail,
    shown: impl Fn(&str) -> Option<String>,
) -> Outcome {
    let print = |line: String| if tail.format.json { ui::raw_json(&line) } else { ui::say(&line) };
    let (mut follower, mut last) = (Follower::new(current), VecDeque::new());
    let newest = follower.new_lines();
    for text in older.iter().map(|path| Follower::new(path).new_lines()).chain([newest]) {
        for line in text?.lines().filter_map(&shown) {
            last.push_back(line);
            match tail.lines {
                Some(most) => drop(last.drain(..last.len().saturating_sub(most))),
                None => last.drain(..).for_each(print),
            }
        }
    }
    last.into_iter().for_each(print);
    while tail.follow && ui::wait_unless_output_closed() {
        follower.new_lines()?.lines().filter_map(&shown).for_each(print);
    }
    DONE
}

fn for_people(record: &Map<String, Value>) -> String {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let [time, event, addon] =
        ["time", "event", "addon"].map(|key| record.get(key).map(plain).unwrap_or_default());
    let details = record.iter().filter_map(|(key, value)| match key.as_str() {
        "seq" | "time" | "event" | "addon" | "hash" | "prev" | "content_hash" => None,
        _ if value.is_null() || value == "" => None,
        "enforcement" => Some(format!("sandboxed={}", value["sandboxed"])),
        _ => Some(format!("{key}={}", plain(value))),
    });
    let line = format!("{time}  {event:<8}  {addon}  {}", details.collect::<Vec<_>>().join(" "));
    text::one_line(line.trim_end()).into_owned()
}

fn verify(log: &stockade_store::AuditLog, format: Format) -> Outcome {
    let verified = log.verify();
    if format.json {
        let (records, error) = (
            verified.as_ref().ok().map(|v| v.records),
            verified.as_ref().err().map(ToString::to_string),
        );
        ui::json(&json!({ "ok": verified.is_ok(), "records": records, "error": error }));
    }
    let verified = verified?;
    if !format.json {
        let rotated = (verified.first > 1)
            .then(|| format!(" Those before record {} were rotated away.", verified.first));
        ui::say(&format!(
            "The chain holds, over {}.{}",
            ui::count(verified.records as usize, "record"),
            rotated.unwrap_or_default()
        ));
    }
    DONE
}
