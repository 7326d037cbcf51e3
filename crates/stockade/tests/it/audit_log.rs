//! The audit log, and state under many writers.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};
use stockade_testkit::{Client, World, eventually};

use crate::{ADDONS, Shorthand, arg, world};

const FOLDER: &str = "~/.local/share/stockade/audit";

pub(crate) fn records(w: &World, flags: &str) -> Vec<Value> {
    w.run(&format!("log --json {flags}"))
        .ok()
        .stdout
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn it_has_installs_grants_launches_and_calls_and_none_of_their_content() {
    let w = world();
    w.add_mock("m", "--allow-net --env API_TOKEN=private-value -- --private-flag");
    w.run("call m__echo text=private-argument").ok();
    w.run("addon revoke m").ok();
    w.serve("").refused("m__echo", arg(""), "revoked");
    w.run("addon remove m -y").ok();
    let all = records(&w, "--addon m");
    let events: Vec<_> = all
        .iter()
        .map(|record| &record["event"])
        .filter(|event| *event != "call_refused")
        .collect();
    assert_eq!(events, ["install", "grant", "launch", "call", "revoke", "remove"]);
    assert_eq!(all[1]["capabilities"]["network"], "full");
    assert_eq!(all[2]["enforcement"]["controls"][0]["state"], "enforced");
    assert_eq!(["tool", "output", "outcome"].map(|key| &all[3][key]), ["echo", "untrusted", "ok"]);
    assert!(!w.read(&format!("{FOLDER}/audit.jsonl")).contains("private-"));

    assert_eq!(records(&w, "--event call --since 1h"), all[3..4]);
    assert_eq!(records(&w, "-n 1")[0]["event"], "remove");
    assert!(
        records(&w, "--addon other").is_empty() && records(&w, "--since 2999-01-01").is_empty()
    );
    w.run("log").ok().says("tool=echo output=untrusted outcome=ok");
}

#[test]
fn an_edited_or_removed_record_is_found() {
    let w = world();
    w.run("log verify").ok();
    (0..4).for_each(|index| drop(w.run(&format!("addon revoke n{index}")).ok()));
    let path = format!("{FOLDER}/audit.jsonl");
    let whole = w.read(&path);
    let without = |gone| {
        whole
            .split_inclusive('\n')
            .enumerate()
            .filter(|(at, _)| *at != gone)
            .map(|(_, line)| line)
            .collect()
    };
    for (altered, why) in [
        (whole.replace("n2", "nX"), "audit.jsonl:3: record 3 was edited"),
        (without(0), "record 1 was removed"),
        (without(1), "audit.jsonl:2: record 2 was removed"),
        (without(3), "records 4 to 4 were removed from the end"),
        (String::new(), "records 1 to 4 were removed"),
    ] {
        w.write(&path, &altered);
        w.run("log verify").fails_with(why);
    }
    // Half a line is what a killed writer leaves, and the next one carries on.
    w.write(&path, &format!("{whole}{{\"seq\":5,\"ti"));
    w.run("log verify").ok();
    w.run("addon revoke n4").ok();
    w.run("log verify").ok().says("5 records");
    // Writing more does not heal a cut.
    w.write(&path, &whole);
    w.run("addon revoke n5").ok();
    w.run("log verify").fails_with("record 5 was removed");
    std::fs::remove_file(w.path(&format!("{FOLDER}/head"))).unwrap();
    w.run("log verify").fails_with("head: it is missing").says("keep the folder as evidence");
}

#[test]
fn it_rotates_and_can_be_followed_and_verified_across_files() {
    let w = world();
    w.run("config set audit.max_size 1KiB -y").ok();
    w.run("config set audit.keep 2 -y").ok();
    let mut follower = w.stockade("log -f -n 1").stdout(Stdio::piped()).spawn().unwrap();
    let mut followed = BufReader::new(follower.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(followed.next().unwrap().contains("audit.keep"));
    for index in 0..25 {
        w.run(&format!("addon revoke n{index}")).ok();
        if index < 8 {
            assert!(followed.any(|line| line.contains(&format!("n{index}"))));
        }
    }
    drop(followed);
    assert!(follower.wait().unwrap().success());
    let files = stockade_store::file::entries(&w.path(FOLDER));
    assert!(files.len() <= 4, "{files:?}");
    let all = records(&w, "");
    assert_eq!(
        (records(&w, "-n 1000"), &records(&w, "-n 9")[..]),
        (all.clone(), &all[all.len() - 9..])
    );
    w.run("log verify").ok().says("rotated away");
    std::fs::remove_file(&files[0]).unwrap();
    w.run("log verify").fails_with("was removed");
}

#[test]
fn state_stays_whole_while_eight_processes_change_it_and_some_are_killed() {
    let w = world();
    w.add_mock("steady", "");
    std::thread::scope(|threads| {
        for worker in 0..8u64 {
            let w = &w;
            threads.spawn(move || {
                for round in 0..6u64 {
                    let lines = [
                        format!("addon add --name w{worker} -y -- MOCK"),
                        "call steady__pid".to_owned(),
                        format!("addon revoke gone-{worker} --version {round}"),
                        format!("addon remove w{worker} -y"),
                    ];
                    for (step, line) in (0..).zip(lines) {
                        if worker % 2 == 0 {
                            w.run(&line).ok();
                            continue;
                        }
                        let mut doomed = w
                            .stockade(&line)
                            .stdout(Stdio::null())
                            .stderr(Stdio::null())
                            .spawn()
                            .unwrap();
                        std::thread::sleep(Duration::from_millis(
                            (worker * 31 + round * 17 + step * 7) % 90,
                        ));
                        doomed.kill().and(doomed.wait()).unwrap();
                    }
                }
            });
        }
    });
    let revoked = w.run("addon revocations --json").ok().json();
    let survivors = revoked["revocations"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|r| r["name"].as_str().unwrap().ends_with(['0', '2', '4', '6']));
    assert_eq!(survivors.count(), 24);
    assert!(
        w.read_json(&format!("{ADDONS}/usage.json"))["servers"]["steady"]["calls"].as_u64()
            >= Some(24)
    );
    for addon in w.run("addon list --json").ok().json()["installed"].as_array().unwrap() {
        w.run(&format!("call {}__pid", addon["name"].as_str().unwrap())).ok();
    }
    w.run("addon verify").ok();
    w.run("log verify").ok();
}

/// Runs `work` while the log's current file cannot be written.
fn while_unwritable(w: &World, work: impl FnOnce()) {
    let current = w.path(&format!("{FOLDER}/audit.jsonl"));
    let aside = w.path("~/aside");
    std::fs::rename(&current, &aside).unwrap();
    std::fs::create_dir(&current).unwrap();
    work();
    std::fs::remove_dir(&current).unwrap();
    std::fs::rename(&aside, &current).unwrap();
}

#[test]
fn records_that_could_not_be_written_are_written_later_and_only_once() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    while_unwritable(&w, || {
        for _ in 0..3 {
            client.text("m__echo", arg("hi"));
        }
        // The meter is saved in the same batch, just before the log is tried.
        eventually("the batch is tried", || w.run("addon usage --json").stdout.contains(": 3"));
    });
    eventually("the calls are in the log", || records(&w, "--event call").len() == 3);
    client.close();
    assert_eq!(records(&w, "--event call").len(), 3);
    assert!(records(&w, "--event records_lost").is_empty());
    w.run("log verify").ok();
}

#[test]
fn records_that_are_never_written_leave_a_warning_and_a_mark() {
    let w = world();
    w.add_mock("m", "");
    while_unwritable(&w, || {
        let call = w.run("call m__echo text=hi").ok();
        call.says("could not write the audit log").says("audit records were lost (2)");
    });
    w.run("addon disable m").ok();
    w.run("addon enable m").ok();
    let all = records(&w, "--lines 3");
    let events: Vec<_> = all.iter().map(|record| &record["event"]).collect();
    assert_eq!(events, ["records_lost", "disable", "enable"]);
    assert_eq!(all[0]["count"], 2);
    w.run("log verify").ok();
}

#[test]
fn a_refusal_names_the_client_and_its_workspace() {
    let w = world();
    w.add_mock("m", "");
    w.run("addon revoke m").ok();
    let mut client = Client::start(w.stockade("serve"));
    client.request("initialize", json!({ "clientInfo": { "name": "an \u{1b}[31m editor" } }));
    client.refused("m__echo", arg(""), "revoked");
    client.close();

    let refusal = &records(&w, "--event call_refused")[0];
    assert_eq!(refusal["client"], "an \u{1b}[31m editor");
    assert_eq!(refusal["workspace"], "[ROOT]/home/project");
    assert!(!w.run("log").ok().stdout.contains('\u{1b}'));
}
