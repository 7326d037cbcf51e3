//! Limits the number of an oracle's threads. The kernel's limit counts every task (process or
//! thread) of the account, so the limit has to be set relative to the account's present count.

use std::ffi::{c_int, c_void};
use std::{io, ptr};

use rustix::process::{
    Gid, Pid, Resource, Rlimit, Uid, WaitOptions, getrlimit, getuid, setrlimit, waitpid,
};
use rustix::thread::{
    CapabilitySet, capabilities, set_thread_groups, set_thread_res_gid, set_thread_res_uid,
};

use crate::error::Cause;
use crate::linux::privileges::lower_limit;
use crate::syscall::checked;

const MAX_NEW_TASKS: u64 = 512;
const NOBODY_ID: u32 = 65534;

/// Makes root's oracle run as `nobody`, because the limit on tasks does not apply to root.
pub(super) fn switch_from_root_to_nobody() -> io::Result<()> {
    if !getuid().is_root() {
        return Ok(());
    }
    // Without KILL, the owner could not end a process of another user.
    let needed = CapabilitySet::SETUID | CapabilitySet::SETGID | CapabilitySet::KILL;
    if !capabilities(None)?.effective.contains(needed) {
        return Ok(());
    }
    let group = Gid::from_raw(NOBODY_ID);
    if set_thread_res_gid(group, group, group).is_err() {
        // A user namespace may have no such group. The limit does apply to that namespace's root.
        return Ok(());
    }
    // A user namespace may forbid changes to the supplementary groups.
    let _ = set_thread_groups(&[]);
    let user = Uid::from_raw(NOBODY_ID);
    set_thread_res_uid(user, user, user)?;
    Ok(())
}

pub(super) fn set_task_limit() -> io::Result<()> {
    lower_limit(Resource::Nproc, count_account_tasks()? + MAX_NEW_TASKS)?;
    Ok(())
}

/// Counts the account's tasks. No system call returns the kernel's count, so this function searches
/// for the highest limit under which no task can start.
fn count_account_tasks() -> io::Result<u64> {
    let hard_limit = getrlimit(Resource::Nproc).maximum;
    let try_limit = |limit: u64| -> io::Result<bool> {
        setrlimit(Resource::Nproc, Rlimit { current: Some(limit), maximum: hard_limit })?;
        try_to_start_task()
    };
    // This process is a task already, so an enforced limit of 1 allows no other.
    if try_limit(1)? {
        return Err(Cause::TaskLimitNotEnforced.into());
    }

    // The limit doubles until a task starts, and then a binary search narrows the range.
    let max_limit = hard_limit.unwrap_or(u32::MAX.into());
    let mut too_low = 1;
    let mut enough = 2;
    while enough < max_limit && !try_limit(enough)? {
        too_low = enough;
        enough = max_limit.min(enough * 2);
    }
    while enough - too_low > 1 {
        let middle = too_low.midpoint(enough);
        if try_limit(middle)? {
            enough = middle;
        } else {
            too_low = middle;
        }
    }
    Ok(too_low)
}

/// Starts a task that ends at once, and returns false if a limit forbids the task. The task is
/// reaped before the function returns, and so counts no longer.
fn try_to_start_task() -> io::Result<bool> {
    extern "C" fn end_at_once(_: *mut c_void) -> c_int {
        0
    }
    // The element type gives the stack an alignment of 16 bytes.
    let mut stack = [0u128; 256];
    let stack_top = stack.as_mut_ptr_range().end.cast();
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: the child touches only `stack`, and CLONE_VFORK suspends this thread until the child
    // has ended.
    match checked(unsafe { libc::clone(end_at_once, stack_top, flags, ptr::null_mut()) }) {
        Ok(pid) => {
            // If SIGCHLD is ignored, the kernel has reaped the child and the wait fails.
            let _ = waitpid(Pid::from_raw(pid as i32), WaitOptions::empty());
            Ok(true)
        }
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        Err(error) => Err(error),
    }
}
