//! The session's state, when it is damaged, shared or left by a killed gateway.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread;

use stockade_testkit::{Client, World, text};

use super::{BLOCKED, LEAK, PAGE, Pair, STORY, set_mode, two_addons};
use crate::{Shorthand, arg, for_each_user};

const LOST: &str = "until the client is restarted it counts as having read private data";

fn state_file(w: &World) -> PathBuf {
    let only_entry =
        |folder: PathBuf| fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
    only_entry(only_entry(w.path("~/.local/share/stockade/sessions"))).join("flow")
}

fn replace(path: &Path, with: impl FnOnce(&Path)) {
    fs::remove_file(path).unwrap();
    with(path);
}

#[test]
fn state_that_is_missing_or_corrupt_counts_as_the_riskier_case() {
    let damages: [fn(&Path); 9] = [
        |path| fs::remove_file(path).unwrap(),
        |path| fs::remove_dir_all(path.parent().unwrap()).unwrap(),
        |path| fs::write(path, "").unwrap(),
        |path| fs::write(path, "{}").unwrap(),
        |path| fs::write(path, vec![0; fs::read(path).unwrap().len()]).unwrap(),
        |path| fs::write(path, fs::read_to_string(path).unwrap() + "more").unwrap(),
        |path| replace(path, |path| fs::create_dir(path).unwrap()),
        |path| replace(path, |path| std::os::unix::fs::symlink("/dev/zero", path).unwrap()),
        |path| {
            fs::copy(path, path.with_extension("copy")).unwrap();
            fs::rename(path.with_extension("copy"), path).unwrap();
        },
    ];
    let w = two_addons("block");
    for (index, damage) in damages.into_iter().enumerate() {
        set_mode(&w, "block");
        let mut pair = Pair::start(&w);
        pair.read_page();
        pair.read_page();
        damage(&state_file(&w));
        let answer = pair.web.call("echo", arg(LEAK));
        assert!(text(&answer).contains(LOST), "damage {index}: {answer}");
        w.serve("").refused("web__echo", arg(LEAK), LOST);
        pair.read_file();
        assert!(!pair.has_leaked());
        set_mode(&w, "warn");
        assert_eq!(pair.web.text("echo", arg(LEAK)), LEAK);
        pair.close();
    }
}

#[test]
fn under_ask_lost_state_holds_the_call() {
    let w = two_addons("ask");
    let mut pair = Pair::start(&w);
    pair.read_page();
    fs::write(state_file(&w), "").unwrap();
    pair.web.start_call(1, "echo", arg(LEAK));
    stockade_testkit::eventually("it waits", || w.run("requests --json").stdout.contains(LOST));
}

#[test]
fn state_that_is_set_back_is_lost() {
    let w = two_addons("block");
    let mut pair = Pair::start(&w);
    let clean = fs::read(state_file(&w)).unwrap();
    pair.read_page();
    pair.read_file();
    fs::write(state_file(&w), clean).unwrap();
    pair.web.refused("echo", arg(LEAK), LOST);
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_leaves_no_gateway_believing_the_session_clean() {
    use rustix::process::{Pid, Resource, Rlimit, prlimit};

    let w = two_addons("block");
    let mut web = w.serve("--only web");
    web.text("echo", arg(PAGE));
    super::set_labels(&w, "files", "pid = { private = false }");
    let mut command = w.command("sh");
    command.args(["-c", &w.expand("trap '' XFSZ; exec [ROOT]/bin/stockade serve --only files")]);
    let mut files = Client::start(command);
    files.initialize();
    files.text("pid", arg(""));
    // From now on this gateway can write no file, as on a full disk that copies on each write.
    let nothing = Rlimit { current: Some(0), maximum: Some(0) };
    prlimit(Pid::from_raw(files.pid().cast_signed()), Resource::Fsize, nothing).unwrap();
    web.text("echo", arg(PAGE));
    assert_eq!(files.text("read", arg(w.expand("~/project/plan.txt"))), "the-plan");
    web.refused("echo", arg(LEAK), LOST);
}

#[test]
fn state_that_cannot_be_opened_is_lost() {
    for_each_user(|w| {
        w.add_mock("web", "--allow-host public");
        set_mode(&w, "block");
        let mut web = w.serve("--only web");
        web.text("echo", arg(PAGE));
        fs::set_permissions(state_file(&w), PermissionsExt::from_mode(0o400)).unwrap();
        let is_root = w.user.id().is_none() && rustix::process::geteuid().is_root();
        assert_eq!(text(&web.call("echo", arg(LEAK))).contains(LOST), !is_root);
    });
}

#[test]
fn what_a_killed_gateway_has_answered_still_counts() {
    let w = two_addons("block");
    let mut pair = Pair::start(&w);
    pair.read_page();
    pair.read_file();
    drop(pair.files);
    pair.web.refused("echo", arg(LEAK), STORY);
}

#[test]
fn gateways_that_write_at_once_lose_nothing_and_damage_nothing() {
    let w = two_addons("block");
    w.add_mock("out", "--allow-host *.example.org");
    let mut out = w.serve("--only out");
    let mut pages = [w.serve("--only web"), w.serve("--only web"), w.serve("--only web")];
    thread::scope(|scope| {
        for (index, web) in pages.iter_mut().enumerate() {
            scope.spawn(move || {
                for round in 0..300 {
                    web.text("echo", arg(format!("{PAGE}/{}", "x".repeat(index + round % 50))));
                }
            });
        }
        for _ in 0..300 {
            out.text("echo", arg("nothing private so far"));
        }
    });
    w.serve("--only files").text("pid", arg(""));
    out.refused("echo", arg(LEAK), BLOCKED);
    out.refused("echo", arg(LEAK), PAGE);
}
