//! Runs a script of `fixtures/oracles`, which writes files and says what to expect of each.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use stockade_testkit::{User, World};

use crate::e2e::kit::{Kit, Python};
use crate::system::{repository, require, succeed};

/// A home of its own, and a Python with the libraries that one script needs.
pub(in crate::e2e) struct Lab {
    pub(in crate::e2e) w: World,
    python: PathBuf,
}

impl Lab {
    /// `debian` and `pypi` name the packages that the script needs.
    pub(in crate::e2e) fn new(kit: &Kit, debian: &[&str], pypi: &[&str]) -> Self {
        for package in debian {
            require(package, &["dpkg", "--status", package]);
        }
        let w = kit.world(User::Current, Python::Pip);
        let venv = w.path("~/venv");
        succeed(Command::new(kit.python()).args(["-m", "venv"]).arg(&venv));
        if !pypi.is_empty() {
            succeed(Command::new(venv.join("bin/pip")).arg("install").args(pypi));
        }
        Self { w, python: venv.join("bin/python") }
    }

    /// Runs the script in `~/project`, with no network. Returns the JSON lines that it prints.
    pub(in crate::e2e) fn run(&self, script: &str) -> Vec<Value> {
        self.run_with(script, &[])
    }

    pub(in crate::e2e) fn run_with(&self, script: &str, arguments: &[&str]) -> Vec<Value> {
        let path = repository().join("crates/xtask/fixtures/oracles").join(script);
        let mut command = self.w.command("unshare");
        command.arg("--net").arg(&self.python).arg("-B").arg(path).args(arguments);
        let printed = self.w.finish(script, &mut command).ok().stdout;
        let parse =
            |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
        printed.lines().map(parse).collect()
    }

    /// Returns the report of `oracle run --json` about a file in `~/project`.
    pub(in crate::e2e) fn ask(&self, oracle: &str, file: &str, needle: &str) -> Value {
        let needle = File::open(self.w.write("~/needle", needle)).unwrap();
        let mut command = self.w.stockade(&format!("oracle run --json {oracle}"));
        self.w.finish(oracle, command.arg(file).stdin(needle)).json()
    }
}

/// Checks each line of a script, which has a `file`, an `oracle`, perhaps a `needle`, and what is
/// `expected`: true, false, or null for no answer. Each oracle must be tried on both answers.
pub(in crate::e2e) fn compare(lab: &Lab, script: &str) {
    let expectations = lab.run(script);
    let mut wrong = Vec::new();
    let mut seen = BTreeSet::new();
    for line in &expectations {
        let text = |key: &str| line[key].as_str().unwrap_or_default();
        let expected = line["expected"].as_bool();
        let report = lab.ask(text("oracle"), text("file"), text("needle"));
        if report["result"].as_u64() != expected.map(u64::from) {
            wrong.push(format!("{line}: {report}"));
        }
        seen.insert((text("oracle"), expected));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));

    let oracles: BTreeSet<_> = seen.iter().map(|(oracle, _)| *oracle).collect();
    let lacks = |oracle, answer| !seen.contains(&(oracle, Some(answer)));
    let one_sided: Vec<_> =
        oracles.iter().filter(|oracle| lacks(**oracle, true) || lacks(**oracle, false)).collect();
    assert!(!oracles.is_empty() && one_sided.is_empty(), "tried on one answer: {one_sided:?}");
    println!("{script}: {} answers of {} oracles agree", expectations.len(), oracles.len());
}
