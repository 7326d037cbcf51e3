//! What a confined program can do to other processes, to the terminal and to the kernel.

use std::os::fd::AsFd;

use libc::*;
use rustix::pty::{OpenptFlags, openpt};
use stockade_sandbox::Exit;

use crate::fixture::{Fixture, wait_for};

pub(crate) fn other_processes_are_out_of_reach(fixture: &Fixture) {
    let mut other_process = std::process::Command::new("sleep").arg("60").spawn().unwrap();
    let pid = other_process.id();
    // For root, these calls could fail merely because the program has dropped its capabilities.
    // The rerun as an ordinary user shows that the sandbox refuses the calls.
    for action in [
        format!("call {SYS_kill} {pid} {SIGCONT}"),
        format!("call {SYS_tgkill} {pid} {pid} {SIGCONT}"),
        format!("call {SYS_prlimit64} {pid} {RLIMIT_CORE} zeros 0"),
        format!("call {SYS_setpriority} {PRIO_PROCESS} {pid} 19"),
    ] {
        fixture.expect_refused_only_if_confined(&action, EPERM);
    }
    for file in ["environ", "cmdline", "stat"] {
        for reader in ["read", "in-child read"] {
            let action = format!("{reader} /proc/{pid}/{file}");
            fixture.expect_any_of(Some(fixture.confinement()), &action, &[EACCES, ENOENT]);
            fixture.expect_under(None, &action, 0);
        }
    }
    if fixture.abi != 0 {
        // The parent is the keeper or a copy of it, and may hold Stockade's keys in its memory.
        fixture.expect_refused_only_if_confined("read-parents environ", EACCES);
        fixture.expect_refused_only_if_confined("signal-parent", EPERM);
    }
    fixture.expect_allowed("read /proc/self/stat");
    fixture.expect_allowed("signal-own-children");
    other_process.kill().unwrap();
    other_process.wait().unwrap();
}

pub(crate) fn the_terminal_takes_no_typed_input(fixture: &Fixture) {
    let terminal = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    let request = |confinement, request: Ioctl| {
        let action = format!("call {SYS_ioctl} 0 {request} zeros");
        fixture.start(confinement, &action, Some(terminal.as_fd())).unwrap().wait().unwrap()
    };
    assert_eq!(request(Some(fixture.confinement()), TCGETS), Exit::Code(0));
    // The kernel ignores the high bits of a request, so the filter must ignore them too.
    for typing in [TIOCSTI, TIOCSTI | (1 << 32)] {
        assert_eq!(request(Some(fixture.confinement()), typing), Exit::Code(ENOTTY));
        // Unconfined, the request reaches the terminal, whose answer depends on a sysctl.
        assert_ne!(request(None, typing), Exit::Code(ENOTTY));
    }
}

/// The arguments are invalid on purpose. In the control, the kernel's usual error shows that the
/// call reached the kernel.
pub(crate) fn kernel_side_doors_are_shut(fixture: &Fixture) {
    let listener = SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let invalid_user_namespace = CLONE_NEWUSER | CLONE_FS;
    for (call, confined_errno, unconfined_errno) in [
        (format!("{SYS_clone3} 0 0"), ENOSYS, EINVAL),
        (format!("{SYS_openat2} {AT_FDCWD} closed/file 0 0"), ENOSYS, EINVAL),
        (format!("{SYS_clone} {invalid_user_namespace}"), EPERM, EINVAL),
        (format!("{SYS_unshare} {}", CLONE_NEWUSER | 1), EPERM, EINVAL),
        (format!("{SYS_ptrace} {PTRACE_PEEKDATA} 0"), EPERM, ESRCH),
        (format!("{SYS_process_vm_readv} 0 0 0 0 0 1"), EPERM, EINVAL),
        // With namespaces the call reaches the kernel, which shows it only the tree's own segments.
        (
            format!("{SYS_shmctl} -1 0 0"),
            if fixture.has_namespaces() { EINVAL } else { EPERM },
            EINVAL,
        ),
        (format!("{SYS_seccomp} {SECCOMP_SET_MODE_FILTER} {listener} 0"), EBUSY, EFAULT),
    ] {
        fixture.expect_refused(&format!("call {call}"), confined_errno);
        fixture.expect_under(None, &format!("call {call}"), unconfined_errno);
    }
    fixture.expect_refused(&format!("call {SYS_io_uring_setup} 0 0"), ENOSYS);
}

/// The tree inherits a pipe, which stays open while any process of the tree lives. The daemon's id
/// would not do, because under `bwrap` the id belongs to another namespace.
pub(crate) fn a_daemon_ends_with_its_owner(fixture: &Fixture) {
    let (reader, writer) = std::io::pipe().unwrap();
    let process = fixture
        .start(Some(fixture.confinement()), "daemon writable/ready", Some(writer.as_fd()))
        .unwrap();
    drop(writer);
    wait_for(&fixture.path("writable/ready"));
    rustix::io::ioctl_fionbio(&reader, true).unwrap();
    let is_closed = || rustix::io::read(&reader, &mut [0]) == Ok(0);
    assert!(!is_closed());
    drop(process);
    assert!(is_closed());
}
