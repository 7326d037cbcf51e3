//! Loads a filter into the kernel.

use std::os::fd::{FromRawFd, OwnedFd};
use std::{io, thread};

use libc::{c_ulong, sock_filter};

use super::allowlist::{self, ExecToken};
use super::bpf::{self, DefaultAction};
use super::rules::{self, ProcessIds};
use crate::Confinement;
use crate::linux::duties::Duties;
use crate::syscall::checked;

/// Filters the calling thread, and returns the listener if the kernel can provide one. Without a
/// listener, the filter refuses each call that the keeper would have decided.
pub(in crate::linux) fn install(
    confinement: &Confinement,
    mut duties: Duties,
) -> io::Result<Option<OwnedFd>> {
    let parent = rustix::process::getppid().map_or(0, |pid| pid.as_raw_pid().unsigned_abs());
    let ids = ProcessIds { own: own_pid(), parent };
    duties.support.listener = true;
    let rules = rules::for_program(confinement, &duties, ids);
    let filter = bpf::compile(&rules, DefaultAction::Allow, libc::SECCOMP_RET_USER_NOTIF);
    // This flag keeps a signal from restarting a call that the keeper has already performed.
    if let Ok(listener) = load_with_listener(&filter, libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
    {
        return Ok(Some(listener));
    }
    // Before Linux 5.19 the kernel rejects the flag.
    if let Ok(listener) = load_with_listener(&filter, 0) {
        return Ok(Some(listener));
    }

    duties.support.listener = false;
    let rules = rules::for_program(confinement, &duties, ids);
    let filter = bpf::compile(&rules, DefaultAction::Allow, bpf::refusal(libc::EPERM));
    load(&filter, 0)?;
    Ok(None)
}

/// Filters the calling thread as an oracle. Only an `execve` that passes `exec_token` is allowed.
pub(in crate::linux) fn install_for_oracle(exec_token: Option<ExecToken>) -> io::Result<()> {
    let rules = allowlist::for_oracle(own_pid(), exec_token);
    let filter = bpf::compile(&rules, DefaultAction::Refuse, bpf::refusal(libc::EPERM));
    load(&filter, 0)?;
    Ok(())
}

pub(crate) fn is_available() -> bool {
    let action = libc::SECCOMP_RET_KILL_PROCESS;
    // SAFETY: the call only reads `action`.
    let result = unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, &raw const action)
    };
    checked(result).is_ok()
}

/// Returns whether a filter with a listener can be loaded. The function really loads such a filter,
/// in a new thread, and the filter ends with the thread.
pub(crate) fn can_create_listener() -> bool {
    match thread::Builder::new().spawn(load_empty_filter_with_listener) {
        Ok(thread) => matches!(thread.join(), Ok(Ok(()))),
        Err(_) => false,
    }
}

fn load_empty_filter_with_listener() -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    let filter = bpf::compile(&[], DefaultAction::Allow, libc::SECCOMP_RET_USER_NOTIF);
    load_with_listener(&filter, 0)?;
    Ok(())
}

fn own_pid() -> u32 {
    rustix::process::getpid().as_raw_pid().unsigned_abs()
}

fn load_with_listener(filter: &[sock_filter], flags: c_ulong) -> io::Result<OwnedFd> {
    let listener = load(filter, flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
    // SAFETY: with NEW_LISTENER the call returns a new descriptor that nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

fn load(filter: &[sock_filter], flags: c_ulong) -> io::Result<i64> {
    let len = u16::try_from(filter.len()).map_err(io::Error::other)?;
    let program = libc::sock_fprog { len, filter: filter.as_ptr().cast_mut() };
    // SAFETY: the kernel copies `len` instructions from the slice, and writes nothing.
    checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    })
}
