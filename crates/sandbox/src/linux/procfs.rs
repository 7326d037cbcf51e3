//! Reads facts about processes from `/proc`. A *task* is a process or a thread.

use std::fs;

use rustix::process::Pid;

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

pub(super) fn parse_pid(text: &str) -> Option<Pid> {
    match text.parse() {
        Ok(id @ 1..) => Pid::from_raw(id),
        _ => None,
    }
}

fn status_field(task: Pid, name: &str) -> Option<i32> {
    // The file includes the task's name, which can be any bytes. The name cannot forge a field,
    // because the kernel escapes line feeds.
    let status = fs::read(format!("/proc/{}/status", task.as_raw_pid())).ok()?;
    let status = String::from_utf8_lossy(&status);
    let value = status.split('\n').find_map(|line| line.strip_prefix(name))?;
    value.split_whitespace().next()?.parse().ok()
}
