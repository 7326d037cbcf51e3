//! What a release remembered: edits to clients' files, counts, masks and the audit log.

use serde_json::Value;

use super::for_each_release;
use super::history::{CURSOR_FILE, CURSOR_TEXT};
use super::home::Home;
use crate::release::DATA;
use crate::{Shorthand, arg};

#[test]
fn an_import_still_works_and_can_be_taken_back() {
    for_each_release(|_, home| {
        let w = &home.w;
        let text = w.read(CURSOR_FILE);
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let config: Value = serde_json::from_str(&lines.collect::<String>()).unwrap();
        let mut client = crate::clients::start(w, &config["mcpServers"]["imported"]);
        assert_eq!(client.text("env", arg("MODE")), "test");

        w.run("disconnect cursor").ok();
        assert_eq!(w.read(CURSOR_FILE), CURSOR_TEXT);
        assert!(w.path("~/.gemini/settings.json").exists());
        w.run("disconnect gemini").ok();
        assert!(!w.path("~/.gemini/settings.json").exists());

        // An entry that is not recognised would be installed again, under another name.
        let plan = home.json("import cursor --dry-run");
        assert_eq!(plan["servers"][0]["addon"], "imported", "{plan}");
    });
}

#[test]
fn a_purge_knows_every_file_of_a_release() {
    for_each_release(|_, home| {
        let w = &home.w;
        w.run_answering("uninstall --purge", "y").ok();
        assert_eq!(w.read(CURSOR_FILE), CURSOR_TEXT);
        assert!(!w.path(DATA).exists() && !w.path("~/.config/stockade").exists());
    });
}

#[test]
fn counting_goes_on_from_the_stored_counts() {
    for_each_release(|_, home| {
        let count =
            || home.json("addon usage")["servers"]["notes"]["tools"]["echo"]["calls"].clone();
        assert_eq!(count(), 1);
        home.call("notes__echo");
        assert_eq!(count(), 2);
    });
}

#[test]
fn a_remembered_mask_is_still_not_handed_back() {
    for_each_release(|_, home| {
        home.w.run("call notes__echo text=[REDACTED:password]").exits(1);
        home.w.run("call demo__args text=[REDACTED:password]").exits(1);
        // The release put in no marker of this rule.
        home.call("notes__echo text=[REDACTED:jwt]");
    });
}

#[test]
fn the_audit_log_verifies_and_its_chain_goes_on() {
    for_each_release(|_, home| {
        let stored = audit_records(&home);
        assert_eq!(stored[0]["seq"], 1);
        assert!(stored.iter().any(|record| record["event"] == "log_continued"));
        assert_eq!(home.json("log verify")["records"], stored.len());
        // Each stored record can still be shown to a person.
        assert_eq!(home.w.run("log").ok().stdout.lines().count(), stored.len());

        home.call("notes__pid");
        home.w.run("addon disable notes").ok();
        let extended = audit_records(&home);
        assert_eq!(extended[..stored.len()], stored);
        assert_eq!(extended.last().unwrap()["event"], "disable");
        assert_eq!(home.json("log verify")["records"], extended.len());

        let first_file = format!("{DATA}/audit/audit.00000000000000000001.jsonl");
        home.w.edit(&first_file, "16KiB", "17KiB");
        home.w.run("log verify").exits(1);
    });
}

fn audit_records(home: &Home) -> Vec<Value> {
    let printed = home.w.run("log --json").ok().stdout;
    printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
