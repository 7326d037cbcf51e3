//! Facts about processes other than the keeper's own tree: who started this one, and what they use.

use std::fs;
use std::os::unix::fs::MetadataExt;

use rustix::fs::{FileType, fstat};
use rustix::io::Errno;
use rustix::process::{Pid, getppid, test_kill_process};
use rustix::stdio::{stdin, stdout};

use super::keeper::KEEPER_NAME;
use super::procfs;

/// Names the process that talks to this one over its standard streams. The name is a plain file
/// name, and is the same for all that this process has started.
///
/// That is the parent, unless the parent only handed its own streams down, as `sh -c` and `npx` do.
pub fn stdio_peer_name() -> String {
    let mut peer = getppid();
    while let Some(wrapper) = peer.filter(|process| shares_a_stream(*process)) {
        let Some(parent) = procfs::parent_id(wrapper).and_then(Pid::from_raw) else { break };
        peer = Some(parent);
    }
    // Containers that share a home count their processes separately.
    let namespace = fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino());
    format!("{namespace}-{}", Pid::as_raw(peer))
}

/// Whether the process has the same pipe or socket as this one for its input, or for its output.
fn shares_a_stream(process: Pid) -> bool {
    [(0, stdin()), (1, stdout())].into_iter().any(|(number, stream)| {
        let Ok(own) = fstat(stream) else { return false };
        let is_piped =
            matches!(FileType::from_raw_mode(own.st_mode), FileType::Fifo | FileType::Socket);
        let theirs = rustix::fs::stat(format!("/proc/{}/fd/{number}", process.as_raw_pid()));
        is_piped && theirs.is_ok_and(|one| one.st_dev == own.st_dev && one.st_ino == own.st_ino)
    })
}

/// Whether a process belongs to the tree of an extension, confined or not. A keeper inherits its
/// tree's orphans, so it stays an ancestor. A process that has gone counts as inside, since it
/// may have left to avoid this look.
pub fn is_inside_a_tree(process: u32) -> bool {
    // A process without an id here is outside this namespace, where no keeper of this one reaches.
    let Some(mut process) = pid(process) else { return false };
    let has_gone = |process| test_kill_process(process) == Err(Errno::SRCH);
    loop {
        let name = fs::read_to_string(format!("/proc/{}/comm", process.as_raw_pid()));
        if name.is_ok_and(|name| name.trim_end() == KEEPER_NAME) {
            return true;
        }
        // `/proc` may hide the processes of other users.
        let Some(parent) = procfs::parent_id(process) else { return has_gone(process) };
        let Some(parent) = Pid::from_raw(parent) else { return false };
        process = parent;
    }
}

/// The memory of one process, with each shared page divided among its users.
pub fn memory_bytes(process: u32) -> Option<u64> {
    procfs::total_proportional_bytes(pid(process)?)
}

/// Like [`memory_bytes`], for a process and all its descendants.
pub fn tree_memory_bytes(root: u32) -> Option<u64> {
    let processes = procfs::with_descendants(vec![pid(root)?]);
    processes.into_iter().filter_map(procfs::total_proportional_bytes).reduce(|a, b| a + b)
}

fn pid(id: u32) -> Option<Pid> {
    Pid::from_raw(id.try_into().ok()?)
}
