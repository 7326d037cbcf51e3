//! The processes below the keeper. As their subreaper it inherits every orphan, so a daemon
//! cannot leave the tree by forking twice.

use std::fs;

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus, getpgid, getpid, kill_process,
    kill_process_group, wait, waitid,
};

use crate::Exit;

/// Includes children that were cloned with another exit signal than SIGCHLD.
const ALL_KINDS: u32 = libc::__WALL as u32;
const HIGHEST_PID: i32 = 1 << 22;

/// Collects finished children, and tells how the program ended if it is one of them.
pub(super) fn reap(program: Pid) -> Option<Exit> {
    let options = WaitOptions::NOHANG | WaitOptions::from_bits_retain(ALL_KINDS);
    while let Ok(Some((pid, status))) = wait(options) {
        if pid == program {
            return Some(exit_of(status));
        }
    }
    None
}

/// Collects children until the program is among them.
pub(super) fn wait_for(program: Pid) -> Exit {
    loop {
        match wait(WaitOptions::from_bits_retain(ALL_KINDS)) {
            Ok(Some((pid, status))) if pid == program => return exit_of(status),
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return Exit::Code(1),
        }
    }
}

fn exit_of(status: WaitStatus) -> Exit {
    match status.terminating_signal() {
        Some(signal) => Exit::Signal(signal),
        None => Exit::Code(status.exit_status().unwrap_or(1)),
    }
}

/// Kills children until there are none. Each death hands its own children to the keeper.
pub(super) fn end(program: Pid) {
    let options = WaitOptions::from_bits_retain(ALL_KINDS);
    if is_child(program) {
        let _ = kill_process_group(program, Signal::KILL);
        let _ = rustix::process::waitpid(Some(program), options);
    }
    loop {
        match wait(options | WaitOptions::NOHANG) {
            Err(Errno::CHILD) => return,
            Ok(None) => {}
            _ => continue,
        }
        // Only unreaped children are signalled, so no id can have passed to another process.
        let children = children();
        for &child in &children {
            // A group dies at once, which outruns a process that keeps forking and exiting.
            if let Some(group) = getpgid(Some(child)).ok().filter(|group| *group != getpid()) {
                let _ = kill_process_group(group, Signal::KILL);
            }
            let _ = kill_process(child, Signal::KILL);
        }
        if !children.is_empty() {
            let _ = wait(options);
        }
    }
}

fn children() -> Vec<Pid> {
    if let Ok(listed) = fs::read_to_string("/proc/thread-self/children") {
        return listed.split_whitespace().filter_map(parse_pid).collect();
    }
    // That file is a kernel option, and inside another sandbox all of `/proc` is closed.
    match all_processes() {
        Some(all) => all.filter(|pid| is_child(*pid)).collect(),
        None => (2..=HIGHEST_PID).filter_map(Pid::from_raw).filter(|pid| is_child(*pid)).collect(),
    }
}

fn is_child(pid: Pid) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    waitid(WaitId::Pid(pid), peek | WaitIdOptions::from_bits_retain(ALL_KINDS)).is_ok()
}

fn all_processes() -> Option<impl Iterator<Item = Pid>> {
    let entries = fs::read_dir("/proc").ok()?.flatten();
    Some(entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?)))
}

/// Whether a process or thread is below the keeper. `None` if there is no such thing.
pub(super) fn contains(task: Pid) -> Option<bool> {
    let mut ancestor = status_field(task, "PPid:")?;
    while ancestor != getpid().as_raw_pid() {
        match Pid::from_raw(ancestor).and_then(|pid| status_field(pid, "PPid:")) {
            Some(parent) => ancestor = parent,
            None => return Some(false),
        }
    }
    Some(true)
}

/// A group lies within one session, and the tree shares no session, so one member tells.
pub(super) fn contains_group(group: Pid) -> Option<bool> {
    all_processes()?
        .filter(|pid| status_field(*pid, "NSpgid:") == Some(group.as_raw_pid()))
        .find_map(contains)
}

pub(super) fn process_of(thread: Pid) -> Option<Pid> {
    Pid::from_raw(status_field(thread, "Tgid:")?)
}

fn status_field(task: Pid, name: &str) -> Option<i32> {
    // A process names itself with any bytes it likes, though the kernel escapes line ends.
    let status = fs::read(format!("/proc/{}/status", task.as_raw_pid())).ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = status.split('\n').find_map(|line| line.strip_prefix(name))?;
    value.split_whitespace().next()?.parse().ok()
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|pid| *pid > 0)?)
}
