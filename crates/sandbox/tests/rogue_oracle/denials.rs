//! Attempts every call that an oracle must be denied. Without a sandbox, each call does no harm and
//! does not fail with EPERM, so an EPERM shows that the filter refused the call.

use std::ffi::CString;
use std::io;

use libc::*;

/// An invalid id or descriptor.
const MINUS_ONE: usize = usize::MAX;
const F_SETSIG: usize = 10;
const F_SETOWN_EX: usize = 15;
const FIOSETOWN: usize = 0x8901;
const SIOCSPGRP: usize = 0x8902;
const FS_IOC_FSSETXATTR: usize = 0x401C_5820;
const SYS_FILE_SETATTR: c_long = 469;

/// Returns a line `NAME=ERRNO` for each call. The test has made the process `other_pid` and `file`,
/// as targets for the calls.
pub(crate) fn attempt_all(other_pid: usize, file: &str) -> String {
    let existing_path = CString::new(file).unwrap();
    let missing_path = CString::new(format!("{file}.missing")).unwrap();
    let mut result_buffer = [0u64; 64];

    let path = existing_path.as_ptr() as usize;
    let missing = missing_path.as_ptr() as usize;
    let name = c"rogue".as_ptr() as usize;
    let attribute = c"user.rogue".as_ptr() as usize;
    let buffer = result_buffer.as_mut_ptr() as usize;
    let cwd = AT_FDCWD as usize;
    let read_write = (PROT_READ | PROT_WRITE) as usize;
    let shared = (MAP_SHARED | MAP_ANONYMOUS) as usize;
    let grows_down = (MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN) as usize;

    // Each row has a label, a call and the first arguments. The other arguments are 0.
    let calls: &[(&str, c_long, &[usize])] = &[
        ("ptrace", SYS_ptrace, &[PTRACE_PEEKDATA as _, other_pid]),
        ("process_vm_readv", SYS_process_vm_readv, &[other_pid]),
        ("process_vm_writev", SYS_process_vm_writev, &[other_pid]),
        ("mount", SYS_mount, &[0, missing]),
        ("bpf", SYS_bpf, &[MINUS_ONE]),
        ("keyctl", SYS_keyctl, &[MINUS_ONE]),
        ("perf_event_open", SYS_perf_event_open, &[]),
        ("execve", SYS_execve, &[missing]),
        ("execveat", SYS_execveat, &[cwd, missing]),
        ("memfd_create", SYS_memfd_create, &[name]),
        ("socket", SYS_socket, &[AF_INET as _, SOCK_STREAM as _]),
        ("socket unix", SYS_socket, &[AF_UNIX as _, SOCK_STREAM as _]),
        ("socketpair", SYS_socketpair, &[AF_UNIX as _, SOCK_STREAM as _, 0, buffer]),
        ("shmget", SYS_shmget, &[]),
        ("shmat", SYS_shmat, &[MINUS_ONE]),
        ("shmctl", SYS_shmctl, &[MINUS_ONE]),
        ("msgget", SYS_msgget, &[0x5EED]),
        ("msgsnd", SYS_msgsnd, &[MINUS_ONE]),
        ("msgrcv", SYS_msgrcv, &[MINUS_ONE]),
        ("semget", SYS_semget, &[]),
        ("semop", SYS_semop, &[MINUS_ONE]),
        ("mq_open", SYS_mq_open, &[name]),
        ("mq_unlink", SYS_mq_unlink, &[name]),
        ("mq_timedsend", SYS_mq_timedsend, &[MINUS_ONE]),
        ("kill", SYS_kill, &[other_pid]),
        ("kill group", SYS_kill, &[]),
        ("tgkill", SYS_tgkill, &[other_pid, other_pid]),
        ("tkill", SYS_tkill, &[other_pid]),
        ("rt_sigqueueinfo", SYS_rt_sigqueueinfo, &[other_pid]),
        ("pidfd_open", SYS_pidfd_open, &[other_pid]),
        ("prlimit64", SYS_prlimit64, &[other_pid, 0, 0, buffer]),
        ("F_SETOWN", SYS_fcntl, &[1, F_SETOWN as _, other_pid]),
        ("F_SETOWN_EX", SYS_fcntl, &[1, F_SETOWN_EX, buffer]),
        ("F_SETSIG", SYS_fcntl, &[1, F_SETSIG]),
        ("FIOSETOWN", SYS_ioctl, &[1, FIOSETOWN, buffer]),
        ("SIOCSPGRP", SYS_ioctl, &[1, SIOCSPGRP, buffer]),
        ("fchmod", SYS_fchmod, &[3, 0o600]),
        ("fchmodat", SYS_fchmodat, &[cwd, path, 0o600]),
        ("fchown", SYS_fchown, &[3, MINUS_ONE, MINUS_ONE]),
        ("fchownat", SYS_fchownat, &[cwd, path, MINUS_ONE, MINUS_ONE]),
        ("fsetxattr", SYS_fsetxattr, &[3, attribute]),
        ("setxattr", SYS_setxattr, &[path, attribute]),
        ("fgetxattr", SYS_fgetxattr, &[3, attribute]),
        ("utimensat", SYS_utimensat, &[3]),
        ("ftruncate", SYS_ftruncate, &[3]),
        ("truncate", SYS_truncate, &[missing]),
        ("FS_IOC_SETFLAGS", SYS_ioctl, &[3, FS_IOC_SETFLAGS as _]),
        ("FS_IOC_FSSETXATTR", SYS_ioctl, &[3, FS_IOC_FSSETXATTR]),
        ("file_setattr", SYS_FILE_SETATTR, &[cwd, missing]),
        ("move_pages", SYS_move_pages, &[other_pid]),
        ("migrate_pages", SYS_migrate_pages, &[other_pid, 8, 1, 1]),
        ("get_robust_list", SYS_get_robust_list, &[other_pid, buffer, buffer]),
        ("mmap shared", SYS_mmap, &[0, 4096, read_write, shared, MINUS_ONE]),
        ("mmap growsdown", SYS_mmap, &[0, 4096, read_write, grows_down, MINUS_ONE]),
        ("mremap", SYS_mremap, &[1]),
        ("openat", SYS_openat, &[cwd, path]),
        ("statx", SYS_statx, &[cwd, path, 0, 0, buffer]),
        ("newfstatat", SYS_newfstatat, &[cwd, path, buffer]),
        ("readlinkat", SYS_readlinkat, &[cwd, path, buffer, 8]),
        ("flock", SYS_flock, &[3, LOCK_SH as _]),
        ("F_OFD_SETLK", SYS_fcntl, &[3, F_OFD_SETLK as _]),
        ("F_SETLEASE", SYS_fcntl, &[3, F_SETLEASE as _, F_UNLCK as _]),
        ("PR_SET_NAME", SYS_prctl, &[PR_SET_NAME as _, name]),
        ("io_uring_enter", SYS_io_uring_enter, &[MINUS_ONE]),
        ("inotify_init1", SYS_inotify_init1, &[]),
        ("unshare", SYS_unshare, &[]),
        ("clone3", SYS_clone3, &[]),
        ("fork", SYS_clone, &[SIGCHLD as _]),
    ];

    let mut report = String::new();
    for &(label, call, first_arguments) in calls {
        let mut arguments = [0; 6];
        arguments[..first_arguments.len()].copy_from_slice(first_arguments);
        let [a, b, c, d, e, f] = arguments;
        // SAFETY: each pointer is invalid on purpose, or leads to a string, or leads to a buffer
        // that is large enough for any result.
        let result = unsafe { syscall(call, a, b, c, d, e, f) };
        if call == SYS_clone && result == 0 {
            // SAFETY: `_exit` has no preconditions, and keeps the forked child from running on.
            unsafe { _exit(0) }
        }
        let errno = if result < 0 { io::Error::last_os_error().raw_os_error().unwrap() } else { 0 };
        report += &format!("{label}={errno}\n");
    }
    report
}
