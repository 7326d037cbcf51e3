//! Secrets that are typed into `--env` and `--header`.

use stockade_testkit::{Site, World, eventually, is_running};

use crate::{CONFIG, Shorthand, world};

const QUESTION: &str = "Keep it in the secret store";
const IN_CLEAR: &str = "stored in clear in the config";

fn files_holding(w: &World, text: &str) -> Vec<String> {
    let mut files = w.snapshot();
    files.retain(|_, bytes| String::from_utf8_lossy(bytes).contains(text));
    files.keys().map(|path| path.file_name().unwrap().display().to_string()).collect()
}

/// The addon's own view of a variable. The gateway would mask the value itself.
#[track_caller]
fn assert_gets(w: &World, name: &str, value: &str) {
    w.run("config set gateway.servers.m.redact false -y").ok();
    w.run(&format!("call m__env text={name}")).ok().says(value);
}

#[test]
fn add_offers_the_store_and_writes_the_secret_only_with_the_entry() {
    let w = world();
    let add = |value: &str, rest: &str| {
        format!("addon add --name m --env API_TOKEN={value} --env A=1 -- MOCK {rest}")
    };
    w.run_answering(&add("first-value", ""), "\nn").fails_with("declined");
    assert!(files_holding(&w, "first-value").is_empty());

    w.run_answering(&add("first-value", ""), "\ny").ok().says(QUESTION).never_says(IN_CLEAR);
    assert_eq!(files_holding(&w, "first-value"), ["secrets.json"]);
    w.run_answering(&add("other-value", "--fail-unless /absent"), "y\ny").exits(1);
    assert!(files_holding(&w, "other-value").is_empty());
    assert_gets(&w, "API_TOKEN", "first-value");
    w.run("addon export").ok().says("stored_secrets").never_says("first-value");
}

#[test]
fn what_stays_in_clear_is_said_to() {
    let w = world();
    w.run_answering("addon add --name m --env API_TOKEN=first-value -- MOCK", "n\ny")
        .ok()
        .says(IN_CLEAR);
    w.add_mock("m", "--env API_TOKEN=first-value").says(IN_CLEAR).never_says("first-value");
    assert!(w.read(CONFIG).contains("first-value"));
    w.run("addon info m").ok().says(IN_CLEAR);
    assert_eq!(w.run("addon info m --json").ok().json()["stored_in_clear"][0], "API_TOKEN");
    w.run_answering("addon add --name m --env API_TOKEN=first-value -- MOCK", "y\ny").ok();
    assert_eq!(files_holding(&w, "first-value"), ["secrets.json"]);
    w.add_mock("m", "--env API_TOKEN=first-value");
    w.run("addon set m --env API_TOKEN=other-value -y").ok().says(IN_CLEAR).never_says("-value");
    w.run_answering("addon add --name m --env A=1 --env KEY_FILE=~/k -- MOCK", "y")
        .ok()
        .never_says(QUESTION)
        .never_says(IN_CLEAR);
}

#[test]
fn set_moves_a_secret_to_the_store_and_changes_it_there() {
    let w = world();
    w.add_mock("m", "--env API_TOKEN=first-value");
    w.run_answering("addon set m --env API_TOKEN=first-value", "y\ny").ok();
    assert_eq!(files_holding(&w, "first-value"), ["secrets.json"]);
    let mut client = w.serve("");
    let pid = client.pid_of("m");
    w.run("addon set m --env API_TOKEN=other-value -y").ok();
    eventually("the old process has ended", || !is_running(pid));
    assert_eq!(files_holding(&w, "other-value"), ["secrets.json"]);
    assert_gets(&w, "API_TOKEN", "other-value");
    w.run("addon set m --unset-env API_TOKEN -y").ok();
    w.run("call m__env text=API_TOKEN").never_says("-value");
    w.run("addon verify").ok();
}

#[test]
fn a_header_refers_to_the_stored_secret() {
    let w = world();
    let site = Site::plain("127.0.0.1:0");
    let header = "--header 'Authorization: Bearer first-value'";
    let add =
        &format!("addon add http://127.0.0.1:{}/mcp --name r --no-verify {header}", site.port());
    w.run_answering(add, "y\ny").ok();
    assert!(w.read(CONFIG).contains("Bearer {secret:AUTHORIZATION}"), "{}", w.read(CONFIG));
    assert_eq!(files_holding(&w, "first-value"), ["secrets.json"]);
    assert!(!w.read("~/.local/share/stockade/secrets.json").contains("Bearer"));
    w.run(&format!("{add} -y")).ok().says(IN_CLEAR);
}
