use std::fs;
use std::io::Write;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use stockade_policy::config::AuditSettings;
use stockade_types::ByteSize;

use super::*;
use crate::audit::writer::Writer;
use crate::audit::{AuditLog, Dated};

/// A record of about 300 bytes, made at this second and known by this number.
#[derive(Clone, Copy)]
struct Made(u64, u64);

impl Dated for Made {
    fn time(&self) -> SystemTime {
        at(self.0)
    }

    fn write_members(&self, out: &mut Vec<u8>) {
        write!(out, r#""event":"test","pad":"{:200}","n":{}"#, "", self.1).unwrap();
    }
}

fn at(second: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(1_700_000_000 + second)
}

fn new_log() -> (tempfile::TempDir, AuditLog) {
    let folder = tempfile::tempdir().unwrap();
    let log = AuditLog(Folder(folder.path().to_owned()));
    (folder, log)
}

/// Writes one record for each second, numbered by its place, in files of `per_file` records.
fn log_of(seconds: &[u64], per_file: usize) -> (tempfile::TempDir, AuditLog) {
    let (folder, log) = new_log();
    let mut number = 0;
    for chunk in seconds.chunks(per_file) {
        let is_last = number + chunk.len() == seconds.len();
        let path = if is_last { log.current() } else { log.0.full_file(number as u64 + 1) };
        let mut text = Vec::new();
        for second in chunk {
            let time = humantime::format_rfc3339_seconds(at(*second));
            writeln!(text, r#"{{"time":"{time}","pad":"{:250}","n":{number}}}"#, "").unwrap();
            number += 1;
        }
        fs::write(path, text).unwrap();
    }
    (folder, log)
}

/// The numbers of the records that the reader passes on next. Another line is `u64::MAX`.
fn numbers(reader: &mut PeriodReader) -> Vec<u64> {
    let mut numbers = Vec::new();
    let mut add = |line: &str| {
        let digits = line.rsplit_once("\"n\":").and_then(|(_, rest)| rest.split([',', '}']).next());
        if !line.contains("log_continued") {
            numbers.push(digits.map_or(u64::MAX, |digits| digits.parse().unwrap()));
        }
    };
    reader.read(&mut |lines| String::from_utf8_lossy(lines).lines().for_each(&mut add)).unwrap();
    numbers
}

#[track_caller]
fn assert_finds(log: &AuditLog, seconds: &[u64], period: std::ops::Range<u64>) {
    let until = (period.end < u64::MAX).then(|| at(period.end));
    let is_wanted = |number: &u64| period.contains(&seconds[*number as usize]);
    let mut found = numbers(&mut log.read_period(at(period.start), until).unwrap());
    found.retain(is_wanted);
    let expected: Vec<_> = (0..seconds.len() as u64).filter(is_wanted).collect();
    assert!(found == expected, "{period:?}: {} of {}", found.len(), expected.len());
}

#[cfg(target_os = "linux")]
#[test]
fn a_period_costs_about_the_same_in_a_long_log_as_in_a_short_one() {
    let bytes_read = || -> u64 {
        let io = fs::read_to_string("/proc/thread-self/io").unwrap();
        io.lines().find_map(|line| line.strip_prefix("rchar: ")).unwrap().parse().unwrap()
    };
    for (records, per_file) in [(10_000, 50_000), (150_000, 50_000), (150_000, 150_000)] {
        let seconds: Vec<_> = (0..records).collect();
        let (_folder, log) = log_of(&seconds, per_file);
        for (period, limit) in [(records - 100..u64::MAX, 600_000), (5000..5100, 1_300_000)] {
            let before = bytes_read();
            assert_finds(&log, &seconds, period);
            let cost = bytes_read() - before;
            assert!(cost < limit, "{cost} bytes of {records} records");
        }
    }
}

#[test]
fn every_record_of_a_period_is_found_although_some_are_out_of_order() {
    let in_order = |range: std::ops::Range<u64>| range.collect::<Vec<_>>();
    let mut with_strays = in_order(0..12_000);
    for place in (0..12_000).step_by(7) {
        with_strays[place] = with_strays[place].saturating_sub(300);
    }
    let cases = [
        with_strays,
        // Old records at the very end, and then with a few new ones on either side.
        [in_order(0..12_000), vec![5; 500]].concat(),
        [vec![1; 10_000], in_order(11_990..11_993), vec![5; 500], in_order(11_993..11_996)]
            .concat(),
        // The clock was set back, by much or by little, and was once far ahead.
        [in_order(0..12_000), in_order(0..9000)].concat(),
        [in_order(0..12_000), in_order(11_000..11_600)].concat(),
        [vec![900_000; 300], in_order(0..12_000)].concat(),
    ];
    for seconds in cases {
        for per_file in [1000, 100_000] {
            let (_folder, log) = log_of(&seconds, per_file);
            for period in [11_900..u64::MAX, 11_000..11_100, 8000..8003] {
                assert_finds(&log, &seconds, period);
            }
        }
    }
}

#[test]
fn a_long_run_of_late_records_hides_nothing_before_it() {
    let (_folder, log) = log_of(&[0; 3000], 10_000);
    let now = SystemTime::now().duration_since(at(0)).unwrap().as_secs();
    let mut records = vec![Made(now, 777_777)];
    records.extend([Made(50, 1); 9000]);
    log.write(&AuditSettings::default(), &mut records).unwrap();
    assert!(numbers(&mut log.read_period(at(now), None).unwrap()).contains(&777_777));
}

#[test]
fn each_record_is_passed_on_once_through_the_spool_and_through_rotations() {
    let (_folder, log) = new_log();
    let settings = AuditSettings { max_size: ByteSize(1000), keep: 50, ..AuditSettings::default() };
    let write = |range: std::ops::Range<u64>| {
        for number in range {
            log.write(&settings, &mut vec![Made(9, number)]).unwrap();
        }
    };
    let mut from_empty = log.read_period(at(0), None).unwrap();
    write(0..4);
    let mut reader = log.read_period(at(0), None).unwrap();
    write(4..12);
    assert_eq!(numbers(&mut reader), Vec::from_iter(0..12));

    let lock = Writer::try_lock(&log.0).unwrap();
    write(12..14);
    write(13..14);
    assert_eq!(numbers(&mut reader), [12, 13, 13]);
    assert_eq!(numbers(&mut reader), [0; 0]);
    drop(lock);
    for number in 14..22 {
        write(number..number + 1);
        assert_eq!(numbers(&mut reader), [number]);
    }
    assert_eq!(numbers(&mut from_empty).len(), 23);
    log.verify().unwrap();
}

#[test]
fn damage_and_a_deleted_file_cost_only_their_own_records() {
    let (_folder, log) = log_of(&[1; 6], 2);
    let append = |path: &std::path::Path, bytes: &[u8]| {
        fs::File::options().append(true).open(path).unwrap().write_all(bytes).unwrap();
    };
    append(&log.0.full_file(3), b"{\"ti");
    append(&log.current(), &[vec![b'x'; lines::MAX_LINE_BYTES + 1], b"\n\xff\n".to_vec()].concat());
    append(
        &log.current(),
        format!("{{\"pad\":\"{}\",\"n\":6}}\n{{\"n\"", "x".repeat(900_000)).as_bytes(),
    );

    let mut reader = log.read_period(at(0), None).unwrap();
    fs::remove_file(log.0.full_file(1)).unwrap();
    assert_eq!(numbers(&mut reader), [2, 3, u64::MAX, 4, 5, u64::MAX, u64::MAX, 6]);
    append(&log.current(), b":7}\n");
    assert_eq!(numbers(&mut reader), [7]);
}
