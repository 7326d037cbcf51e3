//! Runs jobs directly and in each mode, and holds the differences against the list.

use std::collections::{BTreeMap, BTreeSet};

use stockade_testkit::Output;

use super::account::Account;
use super::fixtures::Fixtures;
use super::listed::listed_differences;
use super::mode::Mode;

pub(super) const STOCKADE: &str = "/usr/local/bin/stockade";
pub(super) const TIMER: &str = "/usr/local/bin/timer.so";
const MAX_REPEATS: usize = 3;

/// Each case's result, by the case's name.
pub(super) type Results = BTreeMap<String, String>;

/// A command that prints a line for each of its cases: a name, a tab and a result.
pub(super) struct Job {
    /// What the names of its cases start with.
    pub(super) name: &'static str,
    pub(super) grants: &'static str,
    pub(super) command: String,
}

impl Job {
    pub(super) fn new(name: &'static str, grants: &'static str, command: &str) -> Self {
        Self { name, grants, command: command.to_owned() }
    }

    pub(super) fn run_directly(&self, fixtures: &Fixtures) -> Results {
        let results = self.results(&Account::new(fixtures, Mode::USUAL).run(&self.command).ok());
        assert!(!results.is_empty(), "`{}` has no cases", self.command);
        results
    }

    fn run_confined(&self, fixtures: &Fixtures, mode: Mode) -> Results {
        let line = format!("{STOCKADE} run {} -- {}", self.grants, self.command);
        self.results(&Account::new(fixtures, mode).run(&line))
    }

    pub(super) fn results(&self, output: &Output) -> Results {
        let mut results = Results::new();
        for (case, result) in output.stdout.lines().filter_map(|line| line.split_once('\t')) {
            results.insert(format!("{}: {case}", self.name), result.to_owned());
        }
        if output.status != Some(0) {
            results.insert(self.name.to_owned(), format!("{:?}: {}", output.status, output.stderr));
        }
        results
    }
}

/// Returns the direct results. A case that fails there would show nothing about the sandbox.
fn successful_direct_results(fixtures: &Fixtures, jobs: &[Job]) -> Results {
    let direct: Results = jobs.iter().flat_map(|job| job.run_directly(fixtures)).collect();
    for (case, result) in &direct {
        assert!(!result.starts_with("failed"), "`{case}`, run directly, {result}");
    }
    direct
}

/// Returns what in a mode disagrees with the differences that are listed under `check`.
pub(super) fn surprises_in_mode(
    fixtures: &Fixtures,
    check: &str,
    jobs: &[Job],
    direct: &Results,
    mode: Mode,
) -> Vec<String> {
    let abi = Account::new(fixtures, mode).landlock_abi(mode);
    let listed = listed_differences(check, mode, abi);
    let run_confined =
        || -> Results { jobs.iter().flat_map(|job| job.run_confined(fixtures, mode)).collect() };
    let mut confined = run_confined();
    // Whether a signal falls into a call's wait is chance. So a listed case gets more runs in which
    // to differ, while any other case is judged by its first.
    for _ in 0..MAX_REPEATS {
        let is_same = |case: &&String| confined.get(*case) == direct.get(*case);
        let yet_to_differ: Vec<_> = listed.keys().filter(is_same).collect();
        if yet_to_differ.is_empty() {
            break;
        }
        confined
            .extend(run_confined().into_iter().filter(|(case, _)| yet_to_differ.contains(&case)));
    }
    println!("{check} ({mode}): {} cases, {} listed as different", direct.len(), listed.len());
    let found = surprises(direct, &confined, &listed);
    found.iter().map(|surprise| format!("({mode}) {surprise}")).collect()
}

/// Asserts that in each of the modes exactly the listed cases differ. Returns the direct results.
pub(super) fn compare(fixtures: &Fixtures, check: &str, jobs: &[Job], modes: &[Mode]) -> Results {
    let direct = successful_direct_results(fixtures, jobs);
    let mut found = Vec::new();
    for mode in modes {
        found.extend(surprises_in_mode(fixtures, check, jobs, &direct, *mode));
    }
    assert_none(&found);
    direct
}

#[track_caller]
pub(super) fn assert_none(surprises: &[String]) {
    assert!(surprises.is_empty(), "differences.toml does not match:\n{}", surprises.join("\n"));
}

/// Describes each difference that is not listed, and each listed one that did not occur.
pub(super) fn surprises(direct: &Results, confined: &Results, listed: &Results) -> Vec<String> {
    let cases: BTreeSet<_> = direct.keys().chain(confined.keys()).chain(listed.keys()).collect();
    let mut found = Vec::new();
    for case in cases {
        let expected = direct.get(case).map_or("nothing", String::as_str);
        let actual = confined.get(case).map_or("nothing", String::as_str);
        let is_same = comparable(expected) == comparable(actual);
        match listed.get(case) {
            None if is_same => {}
            None => found.push(format!("`{case}` gives {actual}, and directly {expected}")),
            Some(_) if is_same => found.push(format!("`{case}` is listed, and does not differ")),
            Some(part) if actual.contains(part) => {}
            Some(part) => found.push(format!("`{case}` gives {actual}, and is listed with {part}")),
        }
    }
    found
}

/// Leaves out the details of a failure, which hold temporary names.
fn comparable(result: &str) -> &str {
    if result.starts_with("failed") { "failed" } else { result }
}
