//! `stockade activity` on a long audit log.

use std::io::Write;
use std::time::{Duration, SystemTime};

use stockade_testkit::World;

use super::measure::{ROUNDS, medians, micros_to_run};
use super::setup::Setup;
use super::table::{Table, Target};

const RECORDS: u64 = 600_000;
/// A period of this many records is timed, which is about a day's.
const PERIOD_RECORDS: u64 = 2000;
/// About as many as a file holds when it is rotated.
const RECORDS_PER_FILE: u64 = 55_000;
const SECONDS_BETWEEN_RECORDS: u64 = 30;
const FOLDER: &str = "~/.local/share/stockade/audit";

pub(super) fn run(setup: &Setup, table: &mut Table) {
    let [long, short] =
        [RECORDS, PERIOD_RECORDS].map(|records| with_log(setup.fresh_world(), records));
    let period = format!("activity --since {}s", PERIOD_RECORDS * SECONDS_BETWEEN_RECORDS);
    let round = |_| [&long, &short].map(|w| micros_to_run(w.stockade(&period)));
    let times = medians((0..ROUNDS).map(round));
    let measure = "`activity`, the last 2,000 of 600,000 records";
    table.compare(measure, times, "µs", "a log of those alone", Target::AtMost(2.0));

    long.run("activity --since all").ok().says("600000 calls");
    let round = |_| {
        let mut checksum = long.command("/bin/sh");
        checksum.args(["-c", &long.expand(&format!("cat {FOLDER}/*.jsonl | sha256sum"))]);
        [long.stockade("activity --since all"), checksum]
            .map(|command| micros_to_run(command) / 1000.0)
    };
    let times = medians((0..ROUNDS).map(round));
    table.compare("`activity`, all 600,000 records", times, "ms", "`sha256sum`", Target::None);
}

/// Writes calls of 200 addons up to now, 200 to a session.
fn with_log(w: World, records: u64) -> World {
    let now = SystemTime::now();
    let mut lines = Vec::new();
    for seq in 1..=records {
        let age = Duration::from_secs((records - seq) * SECONDS_BETWEEN_RECORDS);
        let time = humantime::format_rfc3339_seconds(now - age);
        let (addon, tool, session) = (seq * 7 % 200, seq % 11, seq / 200);
        writeln!(
            lines,
            r#"{{"seq":{seq},"time":"{time}","event":"call","addon":"a{addon}","tool":"tool_{tool}","output":"untrusted","outcome":"ok","bytes":512,"ms":3,"client":"claude-code","session":"{session:08x}","workspace":"/home/user/project","hash":"{seq:064x}"}}"#
        )
        .unwrap();
        if seq % RECORDS_PER_FILE == 0 {
            let first = seq - RECORDS_PER_FILE + 1;
            w.write_bytes(
                &format!("{FOLDER}/audit.{first:020}.jsonl"),
                &std::mem::take(&mut lines),
            );
        }
    }
    w.write_bytes(&format!("{FOLDER}/audit.jsonl"), &lines);
    w
}
