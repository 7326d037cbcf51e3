//! System calls and everyday programs, while timers fire and children exit.

use super::account::Account;
use super::comparison::{Job, Results, STOCKADE, TIMER, assert_none, compare, surprises};
use super::fixtures::Fixtures;
use super::mode::Mode;
use crate::e2e::kit::Kit;

const ONE_GRANT: &str = "--allow-write .";
const TWO_GRANTS: &str = "--allow-write . --allow-write ../other";
const WHOLE_DISK: &str = "--allow-write . --allow-read /";
/// A grant of the home is split, since it leaves out the hidden entries.
const SPLIT_WRITE: &str = "--allow-write /home/tester";

pub(in crate::e2e) fn system_calls(kit: &Kit) {
    let fixtures = Fixtures::build(kit);
    let calls = |names: &str| format!("/usr/local/bin/calls {names}");
    let jobs = [
        Job::new("one grant", ONE_GRANT, &calls("")),
        Job::new("two grants", TWO_GRANTS, &calls("rename-to-other-grant chmod utime truncate")),
        Job::new("whole disk", WHOLE_DISK, &calls("open-to-read open-folder mkdir chmod")),
        Job::new("split write", SPLIT_WRITE, &calls("open-folder rename chmod")),
        Job::new("file as input", ONE_GRANT, &calls("open-to-read chmod </etc/passwd")),
        Job::new("network", "--allow-write . --allow-net", &calls("listen connect")),
    ];
    let direct = compare(&fixtures, "calls", &jobs, &Mode::ALL);
    assert!(direct.values().all(|result| result == "ok"), "{direct:#?}");
    only_watching_interrupts_an_addon(&fixtures);
}

/// The control: the same comparison does fail for an addon whose paths are watched.
fn only_watching_interrupts_an_addon(fixtures: &Fixtures) {
    let job = Job::new("addon", ONE_GRANT, "/usr/local/bin/calls open-to-read mkdir rename");
    let direct = job.run_directly(fixtures);
    let surprises_after = |setting: &str| {
        let account = Account::new(fixtures, Mode::USUAL);
        account
            .run(&format!("{STOCKADE} addon add --name a {ONE_GRANT} -y -- /usr/local/bin/mock"))
            .ok();
        account.run(setting).ok();
        let words = job.command.replace(' ', "\n");
        let output = account.run(&format!("{STOCKADE} call a__exec 'text={words}'")).ok();
        surprises(&direct, &job.results(&output), &Results::new())
    };
    assert_none(&surprises_after("true"));
    let watched = surprises_after(&format!("{STOCKADE} config set gateway.servers.a.explain true"));
    assert_eq!(watched.len(), direct.len(), "{watched:#?}");
    assert!(watched.iter().all(|surprise| surprise.contains("gives EINTR")), "{watched:#?}");
}

pub(in crate::e2e) fn programs(kit: &Kit) {
    let run =
        |preload: &str, names: &str| format!("sh /usr/local/bin/programs.sh '{preload}' {names}");
    let fixtures = Fixtures::build(kit);
    let jobs = [
        Job::new("child exits", ONE_GRANT, &run("", "dash bash make git tar")),
        Job::new("child exits, whole disk", WHOLE_DISK, &run("", "dash bash")),
        Job::new("two grants", TWO_GRANTS, &run("", "mv")),
    ];
    compare(&fixtures, "programs", &jobs, &Mode::ALL);
    consent_warns_where_files_can_be_missed(&fixtures);

    // In the other modes the timer fails a program only now and then, so `system_calls` covers them.
    let modes: Vec<_> = Mode::ALL.into_iter().filter(|mode| mode.has_own_namespaces()).collect();
    let jobs = [
        Job::new("timer", ONE_GRANT, &run(TIMER, "dash bash make git tar")),
        Job::new("timer, whole disk", WHOLE_DISK, &run(TIMER, "dash")),
        Job::new("timer, two grants", TWO_GRANTS, &run(TIMER, "mv")),
    ];
    compare(&fixtures, "programs_under_a_timer", &jobs, &modes);
}

fn consent_warns_where_files_can_be_missed(fixtures: &Fixtures) {
    let warns = |mode: Mode, grants: &str| {
        let line = format!("{STOCKADE} addon add --name a {grants} -y -- /usr/local/bin/mock 2>&1");
        Account::new(fixtures, mode).run(&line).ok().stdout.contains("a signal can interrupt")
    };
    assert!(warns(Mode::WITHOUT_NAMESPACES, WHOLE_DISK));
    assert!(!warns(Mode::WITHOUT_NAMESPACES, ONE_GRANT));
    assert!(!warns(Mode::USUAL, WHOLE_DISK));
}
