//! The tree of processes below the keeper. The keeper is a subreaper and inherits every orphan,
//! so a daemon cannot leave the tree by forking twice.

use rustix::io::Errno;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus, getpgid, getpid, kill_process,
    kill_process_group, wait, waitid, waitpid,
};

use super::procfs;
use crate::Exit;

/// Makes a wait include children that were cloned with an exit signal other than SIGCHLD.
const EVERY_KIND_OF_CHILD: WaitOptions = WaitOptions::from_bits_retain(libc::__WALL as u32);
const MAX_PID: i32 = 1 << 22;

/// Where a process, a thread or a process group is, relative to the tree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Location {
    Inside,
    Outside,
    NotFound,
}

/// Reaps finished children without waiting. Returns the program's exit once the program is reaped.
pub(super) fn reap_finished(program: Pid) -> Option<Exit> {
    while let Ok(Some((pid, status))) = wait(EVERY_KIND_OF_CHILD | WaitOptions::NOHANG) {
        if pid == program {
            return Some(exit_of(status));
        }
    }
    None
}

/// Waits for the program to end, and reaps any other child that ends meanwhile.
pub(super) fn wait_for(program: Pid) -> Exit {
    loop {
        match wait(EVERY_KIND_OF_CHILD) {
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

/// Kills and reaps the whole tree. The children of a killed process become the keeper's children,
/// so the function repeats until the keeper has no child.
///
/// The results of kills and waits are ignored, since the loop tries again while any child is left.
pub(super) fn kill_all(program: Pid) {
    if is_child(program) {
        let _ = kill_process_group(program, Signal::KILL);
        let _ = waitpid(Some(program), EVERY_KIND_OF_CHILD);
    }
    loop {
        match wait(EVERY_KIND_OF_CHILD | WaitOptions::NOHANG) {
            Err(Errno::CHILD) => return,
            Ok(None) => kill_running_children(),
            Ok(Some(_)) | Err(_) => {}
        }
    }
}

/// Kills the keeper's children with their process groups, and waits for one child to end.
fn kill_running_children() {
    // Only unreaped children are signalled, so no id can have passed to another process.
    let children = children();
    for &child in &children {
        // The kernel kills a group all at once, which catches a process that keeps forking and
        // exiting.
        if let Ok(group) = getpgid(Some(child))
            && group != getpid()
        {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = kill_process(child, Signal::KILL);
    }
    if !children.is_empty() {
        let _ = wait(EVERY_KIND_OF_CHILD);
    }
}

fn children() -> Vec<Pid> {
    if let Some(children) = procfs::children() {
        return children;
    }
    // The list of children is an option that a kernel may be built without.
    if let Some(processes) = procfs::all_processes() {
        return processes.filter(|pid| is_child(*pid)).collect();
    }
    // Inside another sandbox all of `/proc` is closed, so every possible id has to be tried.
    (2..=MAX_PID).filter_map(Pid::from_raw).filter(|pid| is_child(*pid)).collect()
}

/// Returns the processes of the tree. One that starts or ends meanwhile may be missed.
pub(super) fn descendants() -> Vec<Pid> {
    let Some(children) = procfs::children() else {
        let processes = procfs::all_processes().into_iter().flatten();
        return processes.filter(|pid| locate_task(*pid) == Location::Inside).collect();
    };
    procfs::with_descendants(children)
}

/// Returns whether a process is an unreaped child of the keeper.
fn is_child(pid: Pid) -> bool {
    let without_reaping = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    let every_kind = WaitIdOptions::from_bits_retain(EVERY_KIND_OF_CHILD.bits());
    waitid(WaitId::Pid(pid), without_reaping | every_kind).is_ok()
}

/// Locates a process or a thread, by looking for the keeper among the task's ancestors.
pub(super) fn locate_task(task: Pid) -> Location {
    let Some(mut ancestor) = procfs::parent_id(task) else {
        return Location::NotFound;
    };
    while ancestor != getpid().as_raw_pid() {
        match Pid::from_raw(ancestor).and_then(procfs::parent_id) {
            Some(parent) => ancestor = parent,
            None => return Location::Outside,
        }
    }
    Location::Inside
}

/// Locates a process group by any one member. A group lies within one session, and the tree shares
/// no session with another process, so all members are on the same side.
pub(super) fn locate_group(group: Pid) -> Location {
    let Some(processes) = procfs::all_processes() else {
        return Location::NotFound;
    };
    processes
        .filter(|pid| procfs::process_group_id(*pid) == Some(group.as_raw_pid()))
        .map(locate_task)
        .find(|location| *location != Location::NotFound)
        .unwrap_or(Location::NotFound)
}
