//! Part of CPython's own test suite, compared test by test.

use std::thread;

use super::comparison::{Job, TIMER, assert_none, surprises_in_mode};
use super::fixtures::Fixtures;
use super::mode::Mode;
use crate::e2e::kit::Kit;
use crate::system::require;

pub(in crate::e2e) fn cpython_files(kit: &Kit) {
    compare(kit, "cpython_files", "test_os test_shutil test_tempfile");
}

pub(in crate::e2e) fn cpython_processes(kit: &Kit) {
    compare(kit, "cpython_processes", "test_subprocess");
}

fn compare(kit: &Kit, check: &str, modules: &str) {
    require("libpython3.11-testsuite", &["/usr/bin/python3", "-c", "import test.test_os"]);
    let fixtures = &Fixtures::build(kit);
    let job = |preload: &str| {
        let command = format!("/usr/bin/python3 /usr/local/bin/cpython.py '{preload}' {modules}");
        Job::new("cpython", "--allow-write .", &command)
    };
    let direct = &job(TIMER).run_directly(fixtures);
    let passed = direct.values().filter(|result| *result == "ok").count();
    assert!(passed > direct.len() / 2, "{direct:#?}");

    // The tests spend much of their time asleep, so the modes run side by side.
    let found = thread::scope(|scope| {
        let runs = Mode::ALL.map(|mode| {
            // Where `chmod` waits for the keeper, a timer would fail other tests in each run.
            let jobs = [job(if mode.has_own_namespaces() { TIMER } else { "" })];
            scope.spawn(move || surprises_in_mode(fixtures, check, &jobs, direct, mode))
        });
        runs.map(|run| run.join().unwrap())
    });
    assert_none(&found.concat());
}
