//! The system call filter, which closes what Landlock leaves open.

mod allowlist;
mod bpf;
mod rules;

use std::os::fd::{FromRawFd, OwnedFd};
use std::{io, thread};

use libc::{c_ulong, sock_filter};

use self::bpf::Otherwise;
pub(super) use self::rules::SYS_FCHMODAT2;
use super::checked;
use crate::{Confinement, Support};

/// Filters the calling thread, and returns the listener if the kernel can give one.
/// Without one, each call that the keeper would have decided is refused.
pub(super) fn install(confinement: &Confinement, support: Support) -> io::Result<Option<OwnedFd>> {
    let own_pid = rustix::process::getpid().as_raw_pid().unsigned_abs();
    let rules = |is_supervised| {
        rules::for_servers(confinement, is_supervised, support.landlock_abi, own_pid)
    };
    let supervised = bpf::compile(&rules(true), Otherwise::Allow, libc::SECCOMP_RET_USER_NOTIF);
    // Linux 5.19 can keep a signal from restarting a call that the keeper has performed.
    let listener = listen(&supervised, libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| listen(&supervised, 0));
    if listener.is_err() {
        load(&bpf::compile(&rules(false), Otherwise::Allow, bpf::refusal(libc::EPERM)), 0)?;
    }
    Ok(listener.ok())
}

/// With a `ticket`, one `execve` that shows it is allowed. See [`allowlist::for_oracles`].
pub(super) fn install_for_oracle(ticket: Option<[u32; 3]>) -> io::Result<()> {
    let own_pid = rustix::process::getpid().as_raw_pid().unsigned_abs();
    let rules = allowlist::for_oracles(own_pid, ticket);
    load(&bpf::compile(&rules, Otherwise::Refuse, bpf::refusal(libc::EPERM)), 0).map(drop)
}

pub(super) fn is_available() -> bool {
    // SAFETY: the call only reads the action that it is asked about.
    checked(unsafe {
        let action = libc::SECCOMP_RET_KILL_PROCESS;
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_GET_ACTION_AVAIL, 0, &raw const action)
    })
    .is_ok()
}

/// Tries for real, in a thread that takes its filter with it when it ends.
pub(crate) fn listener_is_available() -> bool {
    let attempt = || {
        rustix::thread::set_no_new_privs(true).is_ok()
            && listen(&bpf::compile(&[], Otherwise::Allow, libc::SECCOMP_RET_USER_NOTIF), 0).is_ok()
    };
    thread::Builder::new().spawn(attempt).is_ok_and(|probe| probe.join().unwrap_or(false))
}

fn listen(program: &[sock_filter], flags: c_ulong) -> io::Result<OwnedFd> {
    let listener = load(program, flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER)?;
    // SAFETY: with that flag the call returns a new descriptor that nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

fn load(program: &[sock_filter], flags: c_ulong) -> io::Result<i64> {
    let len = u16::try_from(program.len()).map_err(io::Error::other)?;
    let program = libc::sock_fprog { len, filter: program.as_ptr().cast_mut() };
    // SAFETY: the kernel copies `len` instructions from the slice, and writes nothing.
    checked(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program)
    })
}
