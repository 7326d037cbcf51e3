//! Reads facts about processes from `/proc`. A *task* is a process or a thread.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::str::FromStr;

use rustix::process::{Pid, Uid};

/// Returns whether this process is known to have exactly one thread.
pub(super) fn is_single_threaded() -> bool {
    // The folder has two links like any folder, and one more for each thread.
    rustix::fs::stat("/proc/self/task").is_ok_and(|folder| folder.st_nlink == 3)
}

/// Returns the calling thread's children, or `None` if the kernel does not list them.
pub(super) fn children() -> Option<Vec<Pid>> {
    let list = fs::read_to_string("/proc/thread-self/children").ok()?;
    Some(list.split_whitespace().filter_map(parse_pid).collect())
}

/// Returns every process, or `None` if `/proc` cannot be listed.
pub(super) fn all_processes() -> Option<impl Iterator<Item = Pid>> {
    let entries = fs::read_dir("/proc").ok()?.flatten();
    Some(entries.filter_map(|entry| parse_pid(entry.file_name().to_str()?)))
}

/// Returns the id of a task's parent, which is 0 if the task has no parent in this namespace.
pub(super) fn parent_id(task: Pid) -> Option<i32> {
    status_field(task, "PPid:")
}

pub(super) fn process_group_id(task: Pid) -> Option<i32> {
    status_field(task, "NSpgid:")
}

/// Returns the process that a thread belongs to.
pub(super) fn process_of(thread: Pid) -> Option<Pid> {
    Pid::from_raw(status_field(thread, "Tgid:")?)
}

/// Returns the number in `/dev/pts` of the terminal whose master is one of a task's descriptors.
pub(super) fn terminal_number(task: Pid, descriptor: i32) -> Option<u32> {
    field(&read_file(task, &format!("fdinfo/{descriptor}"))?, "tty-index:")
}

/// Returns the children of all of a process's threads.
pub(super) fn children_of(process: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{}/task", process.as_raw_pid()));
    let mut children = Vec::new();
    for thread in threads.into_iter().flatten().flatten() {
        let list = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        children.extend(list.split_whitespace().filter_map(parse_pid));
    }
    children
}

/// Returns these processes, followed by all their descendants.
pub(super) fn with_descendants(mut found: Vec<Pid>) -> Vec<Pid> {
    let mut searched = 0;
    while let Some(&process) = found.get(searched) {
        found.extend(children_of(process));
        searched += 1;
    }
    found
}

/// Returns the number of tasks on the whole machine.
pub(super) fn task_count() -> Option<u64> {
    // The fourth field is "running/all".
    let load = fs::read_to_string("/proc/loadavg").ok()?;
    load.split_whitespace().nth(3)?.split_once('/')?.1.parse().ok()
}

/// Returns 0 if `/proc` cannot be listed.
pub(super) fn task_count_of_user(user: Uid) -> u64 {
    let is_users = |process: &Pid| status_field(*process, "Uid:") == Some(user.as_raw());
    all_processes().into_iter().flatten().filter(is_users).map(thread_count).sum()
}

/// Returns 0 for a process that has ended.
pub(super) fn thread_count(process: Pid) -> u64 {
    let folder = fs::metadata(format!("/proc/{}/task", process.as_raw_pid()));
    folder.map_or(0, |folder| folder.nlink().saturating_sub(2))
}

/// Returns the memory that a process uses and that no file backs, with shared pages in full.
pub(super) fn resident_bytes(process: Pid) -> u64 {
    sum_of_sizes(process, "status", &["RssAnon:", "RssShmem:", "VmSwap:"]).unwrap_or(0)
}

/// Like [`resident_bytes`], but divides each shared page among its users. This takes much longer.
pub(super) fn proportional_bytes(process: Pid) -> u64 {
    // A process can close this file to others.
    sum_of_sizes(process, "smaps_rollup", &["Pss_Anon:", "Pss_Shmem:", "SwapPss:"])
        .unwrap_or_else(|| resident_bytes(process))
}

/// Like [`proportional_bytes`], but with the pages of mapped files. `None` if the process has ended.
pub(super) fn total_proportional_bytes(process: Pid) -> Option<u64> {
    sum_of_sizes(process, "smaps_rollup", &["Pss:"])
        .or_else(|| sum_of_sizes(process, "status", &["RssAnon:", "RssShmem:"]))
}

/// Returns the inodes of the Unix sockets that have an abstract name in this process's network.
pub(super) fn abstract_socket_inodes(name: &[u8]) -> Vec<u64> {
    // The table shows each zero byte of a name as `@`.
    let shown = name.iter().map(|&byte| if byte == 0 { b'@' } else { byte });
    let ending: Vec<u8> = b" @".iter().copied().chain(shown).collect();
    let table = fs::read("/proc/self/net/unix").unwrap_or_default();
    let rows = table.split(|byte| *byte == b'\n').filter_map(|row| row.strip_suffix(&ending[..]));
    rows.filter_map(|row| str::from_utf8(row).ok()?.split_whitespace().nth(6)?.parse().ok())
        .collect()
}

/// Returns the inodes of the TCP sockets that listen on a port in this process's network.
pub(super) fn listener_inodes(port: u16) -> Vec<u64> {
    const LISTENING: &str = "0A";
    let port_suffix = format!(":{port:04X}");
    let mut inodes = Vec::new();
    for table in ["/proc/self/net/tcp", "/proc/self/net/tcp6"] {
        let Ok(table) = File::open(table) else { continue };
        for row in BufReader::new(table).lines().skip(1).map_while(Result::ok) {
            let fields: Vec<_> = row.split_whitespace().collect();
            // The listening sockets come first, and the kernel is slow to list all the others.
            let [_, local, _, LISTENING, _, _, _, _, _, inode, ..] = fields[..] else { break };
            if local.ends_with(&port_suffix) {
                inodes.extend(inode.parse::<u64>());
            }
        }
    }
    inodes
}

pub(super) fn parse_pid(text: &str) -> Option<Pid> {
    match text.parse() {
        Ok(id @ 1..) => Pid::from_raw(id),
        _ => None,
    }
}

fn status_field<T: FromStr>(task: Pid, name: &str) -> Option<T> {
    field(&read_file(task, "status")?, name)
}

/// Adds up fields that are in kibibytes, and returns bytes.
fn sum_of_sizes(task: Pid, file: &str, names: &[&str]) -> Option<u64> {
    let text = read_file(task, file)?;
    Some(names.iter().filter_map(|name| field::<u64>(&text, name)).sum::<u64>() << 10)
}

fn read_file(task: Pid, file: &str) -> Option<String> {
    // A file may include the task's name, which can be any bytes. The name cannot forge a field,
    // because the kernel escapes line feeds.
    let bytes = fs::read(format!("/proc/{}/{file}", task.as_raw_pid())).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn field<T: FromStr>(text: &str, name: &str) -> Option<T> {
    let value = text.split('\n').find_map(|line| line.strip_prefix(name))?;
    value.split_whitespace().next()?.parse().ok()
}
