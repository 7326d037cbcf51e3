//! Runs one entry of a client directly, imports it, and compares the two reports.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::{Value, json};
use stockade_testkit::{Output, World};

use super::lab::{Lab, report_of};

const CALL: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#;

pub(super) struct Case {
    /// A line of shell that prepares the home and the project.
    pub(super) setup: &'static str,
    /// The entry's variables as `NAME=VALUE`, and then its command.
    pub(super) line: &'static str,
    /// The start of the report. It keeps the case from passing because both sides ignore something.
    pub(super) expected: &'static str,
}

pub(super) const fn case(setup: &'static str, line: &'static str, expected: &'static str) -> Case {
    Case { setup, line, expected }
}

/// `prepare` runs in each case's home before the case's own setup.
pub(super) fn compare_all(lab: &Lab<'_>, cases: &[&Case], prepare: impl Fn(&World, &Case)) {
    let fails = |case: &&&Case| {
        let compared = catch_unwind(AssertUnwindSafe(|| {
            let w = lab.world();
            prepare(&w, case);
            compare(lab, &w, case);
        }));
        compared.is_err()
    };
    let failed: Vec<_> =
        cases.iter().filter(fails).map(|case| format!("{}; {}", case.setup, case.line)).collect();
    assert!(failed.is_empty(), "{failed:#?}");
    println!("{} ways of naming a package run the same", cases.len());
}

fn compare(lab: &Lab<'_>, w: &World, case: &Case) {
    lab.shell(w, case.setup);
    let direct = run_directly(lab, w, case.line);
    assert!(direct.starts_with(case.expected), "{}: {direct}", case.line);

    let imported = import(lab, w, case.line).ok();
    // Only a package that is fetched has a registry to name.
    let is_fetched = w.run("addon info server --json").stdout.contains("addons/code");
    if direct.starts_with("private") && is_fetched {
        imported.says(&lab.private.url());
    }
    assert_eq!(report_of(w, "server"), direct, "{}", case.line);
}

fn entry(lab: &Lab<'_>, w: &World, line: &str) -> Value {
    let line = w.expand(&lab.fill(line));
    let words: Vec<_> = line.split(' ').collect();
    let (variables, command) =
        words.split_at(words.iter().position(|word| !word.contains('=')).unwrap());
    let env: Value = variables.iter().filter_map(|variable| variable.split_once('=')).collect();
    json!({ "command": command[0], "args": command[1..], "env": env })
}

/// Starts the entry as a client would.
pub(super) fn run_directly(lab: &Lab<'_>, w: &World, line: &str) -> String {
    let entry = entry(lab, w, line);
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut command = w.command("sh");
    command.args(["-c", &format!("echo '{CALL}' | env \"$@\""), "sh"]);
    command.args(
        entry["env"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| format!("{name}={}", text(value))),
    );
    command.arg(text(&entry["command"])).args(entry["args"].as_array().unwrap().iter().map(text));
    text(&w.finish(line, &mut command).ok().json()["result"]["content"][0]["text"])
}

/// Imports the entry from the project's file, as the addon `server`.
pub(super) fn import(lab: &Lab<'_>, w: &World, line: &str) -> Output {
    let config = json!({ "mcpServers": { "server": entry(lab, w, line) } });
    w.write_bytes("~/project/.mcp.json", config.to_string().as_bytes());
    w.run("import .mcp.json -y --allow-scripts")
}
