//! Bounds an oracle's threads. The kernel's limit counts every task of the account.

use std::ffi::{c_int, c_void};
use std::{io, ptr};

use rustix::process::{
    Gid, Pid, Resource, Rlimit, Uid, WaitOptions, getrlimit, getuid, setrlimit, waitpid,
};
use rustix::thread::{
    CapabilitySet, capabilities, set_thread_groups, set_thread_res_gid, set_thread_res_uid,
};

use crate::linux::checked;
use crate::linux::child::lower_limit;

const MORE_TASKS: u64 = 512;
const NOBODY: u32 = 65534;

/// The limit does not bind root, so root's oracles run as `nobody`.
pub(super) fn leave_root() -> io::Result<()> {
    // Without the last of these, the owner could not end it afterwards.
    let needed = CapabilitySet::SETUID | CapabilitySet::SETGID | CapabilitySet::KILL;
    let (user, group) = (Uid::from_raw(NOBODY), Gid::from_raw(NOBODY));
    // A user namespace may have no such group. Its root is then one that the limit binds.
    if getuid().is_root()
        && capabilities(None)?.effective.contains(needed)
        && set_thread_res_gid(group, group, group).is_ok()
    {
        let _ = set_thread_groups(&[]);
        set_thread_res_uid(user, user, user)?;
    }
    Ok(())
}

/// No call returns the kernel's count, so this finds the lowest limit that admits one more task.
pub(super) fn limit() -> io::Result<()> {
    let maximum = getrlimit(Resource::Nproc).maximum;
    let admits = |limit: u64| -> io::Result<bool> {
        setrlimit(Resource::Nproc, Rlimit { current: Some(limit), maximum })?;
        start_a_task()
    };
    if admits(1)? {
        return Err(io::Error::other("this root account's threads cannot be limited; use another"));
    }
    let (mut too_low, mut enough, most) = (1, 2, maximum.unwrap_or(u32::MAX.into()));
    while enough < most && !admits(enough)? {
        (too_low, enough) = (enough, most.min(enough * 2));
    }
    while enough - too_low > 1 {
        let middle = too_low.midpoint(enough);
        *(if admits(middle)? { &mut enough } else { &mut too_low }) = middle;
    }
    Ok(lower_limit(Resource::Nproc, too_low + MORE_TASKS)?)
}

/// False if a limit forbids it. The task has been collected on return, so it no longer counts.
fn start_a_task() -> io::Result<bool> {
    extern "C" fn end_at_once(_: *mut c_void) -> c_int {
        0
    }
    let mut stack = [0u128; 256];
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    let top = stack.as_mut_ptr_range().end.cast();
    // SAFETY: the child touches only `stack`, and this thread is suspended until it has ended.
    match checked(unsafe { libc::clone(end_at_once, top, flags, ptr::null_mut()) }) {
        Ok(pid) => {
            // This fails if SIGCHLD is ignored, when the kernel has collected it.
            let _ = waitpid(Pid::from_raw(pid as i32), WaitOptions::empty());
            Ok(true)
        }
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        Err(error) => Err(error),
    }
}
