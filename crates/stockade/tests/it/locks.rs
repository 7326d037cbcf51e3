//! What a process that is stopped while it holds a lock does to the others.

use std::fs::File;
use std::process::{Child, Stdio};

use stockade_testkit::{World, eventually, is_running, stop, text};

use crate::audit_log::records;
use crate::{ADDONS, Shorthand, arg, world};

const WRITE_LOCK: &str = "~/.config/stockade";
const LOG_LOCK: &str = "~/.local/share/stockade/audit/head";

/// A stopped process that holds a lock until this is dropped.
struct StoppedHolder(Child);

impl StoppedHolder {
    fn of(w: &World, path: &str) -> Self {
        let mut command = w.command("flock");
        let holder = command.arg("--no-fork").arg(w.path(path)).args(["sleep", "600"]);
        let holder = Self(holder.spawn().unwrap());
        let name = format!("/proc/{}/comm", holder.0.id());
        eventually("it has the lock", || std::fs::read(&name).unwrap() == b"sleep\n");
        stop(holder.0.id());
        holder
    }
}

impl Drop for StoppedHolder {
    fn drop(&mut self) {
        self.0.kill().and(self.0.wait()).unwrap();
    }
}

fn hold_every_lock(w: &World) -> [StoppedHolder; 4] {
    w.mkdir(&format!("{ADDONS}/revocations.waiting"));
    [WRITE_LOCK, LOG_LOCK, ADDONS, &format!("{ADDONS}/revocations.waiting")]
        .map(|path| StoppedHolder::of(w, path))
}

#[test]
fn calls_and_the_log_wait_for_nobody_and_lose_nothing() {
    let w = world();
    w.add_mock("m", "");
    let holders = hold_every_lock(&w);
    w.run("call m__echo text=hi").ok().never_says("waiting");
    let mut client = w.serve("");
    client.text("m__echo", arg("hi"));
    assert_eq!(client.close(), Some(0));
    w.run("log verify").ok().says("not in the chain yet").says("4 records");
    assert_eq!(records(&w, "--event call -n 5").len(), 2);
    w.run("addon usage --json").ok().says("\"calls\": 2");

    drop(holders);
    w.run("log verify").ok().never_says("not in the chain");
    w.run("call m__echo text=hi").ok();
    let calls = records(&w, "--event call");
    assert!(calls.len() == 3 && calls.iter().all(|call| call["seq"].is_u64()));
    assert_eq!(w.read_json(&format!("{ADDONS}/usage.json"))["servers"]["m"]["calls"], 3);
    w.run("addon usage --json").ok().says("\"calls\": 3");
    w.run("log verify").ok();
}

#[test]
fn revocations_wait_for_nobody_and_take_effect_at_once() {
    let w = world();
    w.add_mock("m", "");
    let mut client = w.serve("");
    let pid = client.pid_of("m");
    client.start_call("open", "m__wait", arg("/absent"));
    let holders = hold_every_lock(&w);
    let names = ["m", "a", "b", "c"];
    std::thread::scope(|threads| {
        for name in names {
            let w = &w;
            threads.spawn(move || w.run(&format!("addon revoke {name}")).ok().never_says("wait"));
        }
    });
    assert!(text(&client.receive()).contains("revoked"));
    eventually("it has ended", || !is_running(pid));
    w.run("call m__pid").fails_with("revoked");

    drop(holders);
    w.run("addon unrevoke m -y").ok();
    client.pid_of("m");
    let stored = w.read_json(&format!("{ADDONS}/revocations.json"));
    assert!(stored["revocations"].as_object().unwrap().keys().eq(["a", "b", "c"]));
    assert_eq!(records(&w, "--event revoke").len(), names.len());
}

#[test]
fn a_change_names_the_stopped_holder_and_gives_up() {
    let w = world();
    w.add_mock("m", "");
    let holder = StoppedHolder::of(&w, WRITE_LOCK);
    let pid = holder.0.id();
    w.run("addon disable m")
        .fails_with(&format!("held by process {pid} (sleep), which is stopped"))
        .says(&format!("kill -CONT {pid}"));
    drop(holder);
    w.run("addon disable m").ok();
}

#[test]
fn a_change_says_that_it_waits_and_goes_on_when_the_lock_is_free() {
    let w = world();
    w.add_mock("m", "");
    let lock = File::open(w.path(WRITE_LOCK)).unwrap();
    lock.lock().unwrap();
    let printed = File::create(w.path("~/printed")).unwrap();
    let mut command = w.stockade("addon disable m");
    let mut waiting = command.stdout(Stdio::null()).stderr(printed).spawn().unwrap();
    let holder = format!("held by process {}", std::process::id());
    eventually("it names the holder", || w.read("~/printed").contains(&holder));
    lock.unlock().unwrap();
    assert!(waiting.wait().unwrap().success());
}

#[test]
fn the_last_records_are_found_without_reading_the_first() {
    let w = world();
    for name in ["a", "b", "a"] {
        w.run(&format!("addon revoke {name}")).ok();
    }
    // Whoever reads as far back as this file fails.
    w.mkdir("~/.local/share/stockade/audit/audit.00000000000000000000.jsonl");
    assert_eq!(records(&w, "-n 2 --addon a").len(), 2);
    w.run("log -n 3 --addon a").fails_with("not a regular file");
}
