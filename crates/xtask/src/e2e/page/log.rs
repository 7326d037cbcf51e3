//! Writes an audit log whose records are dated as a check needs them.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::time::SystemTime;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use stockade_testkit::World;

pub(super) const FOLDER: &str = "~/.local/share/stockade/audit";

/// Replaces the log with these records, which have no number, time or hash yet.
pub(super) fn replace(w: &World, records: impl Iterator<Item = (SystemTime, Value)>) {
    let folder = w.mkdir(FOLDER);
    let mut file = BufWriter::new(File::create(folder.join("audit.jsonl")).unwrap());
    let mut hash = "0".repeat(64);
    let mut seq = 0;
    for (time, record) in records {
        seq += 1;
        let time = humantime::format_rfc3339_seconds(time);
        let members = record.to_string();
        let line = format!(r#"{{"seq":{seq},"time":"{time}",{}"#, &members[1..members.len() - 1]);
        hash = hex::encode(Sha256::new().chain_update(&hash).chain_update(&line).finalize());
        writeln!(file, r#"{line},"hash":"{hash}"}}"#).unwrap();
    }
    file.flush().unwrap();
    let head = json!({ "first": 1, "seq": seq, "hash": hash }).to_string();
    fs::write(folder.join("head"), format!("{head:256}")).unwrap();
    w.run("log verify").ok();
}
