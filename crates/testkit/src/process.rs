//! Processes that a test started.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

/// False for a zombie, which only waits to be collected.
pub fn is_running(pid: u32) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"));
    stat.is_ok_and(|stat| !stat.rsplit(") ").next().unwrap().starts_with('Z'))
}

/// Zombies included.
pub fn children_of(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    lists.collect::<Vec<_>>().join(" ").split_whitespace().map(|pid| pid.parse().unwrap()).collect()
}

/// The one descendant of `root` that has this id in its own namespace.
pub fn known_inside_as(root: u32, inner: u32) -> u32 {
    if !crate::is_under_bwrap() {
        return inner;
    }
    let (mut waiting, mut found) = (vec![root], Vec::new());
    while let Some(pid) = waiting.pop() {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        let is_it = |line: &str| line.starts_with("NSpid") && line.ends_with(&format!("\t{inner}"));
        found.extend(status.lines().any(is_it).then_some(pid));
        waiting.extend(children_of(pid));
    }
    assert_eq!(found.len(), 1, "{found:?}");
    found[0]
}

pub fn kill(pid: u32) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::KILL).unwrap();
}

pub fn terminate(pid: u32) {
    kill_process(Pid::from_raw(pid.cast_signed()).unwrap(), Signal::TERM).unwrap();
}
