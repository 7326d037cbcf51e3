//! Every call that an oracle is denied. Unconfined, each does no harm and gives no EPERM.

use std::ffi::CString;
use std::io;

use libc::*;

const NONE: usize = usize::MAX;
const F_SETSIG: usize = 10;
const F_SETOWN_EX: usize = 15;
const FIOSETOWN: usize = 0x8901;
const SIOCSPGRP: usize = 0x8902;
const FS_IOC_FSSETXATTR: usize = 0x401C_5820;
const SYS_FILE_SETATTR: c_long = 469;

/// One `NAME=ERRNO` a line. `other` is a process of the test's, and `file` a file of its own.
pub(crate) fn attempt_all(other: usize, file: &str) -> String {
    let (paths, mut room) =
        ([file, &format!("{file}.missing")].map(|path| CString::new(path).unwrap()), [0u64; 64]);
    let [path, missing, name, attribute] =
        [&*paths[0], &paths[1], c"rogue", c"user.rogue"].map(|text| text.as_ptr() as usize);
    let (room, here) = (room.as_mut_ptr() as usize, AT_FDCWD as usize);
    let calls: &[(&str, c_long, &[usize])] = &[
        ("ptrace", SYS_ptrace, &[PTRACE_PEEKDATA as _, other]),
        ("process_vm_readv", SYS_process_vm_readv, &[other]),
        ("process_vm_writev", SYS_process_vm_writev, &[other]),
        ("mount", SYS_mount, &[0, missing]),
        ("bpf", SYS_bpf, &[NONE]),
        ("keyctl", SYS_keyctl, &[NONE]),
        ("perf_event_open", SYS_perf_event_open, &[]),
        ("execve", SYS_execve, &[missing]),
        ("execveat", SYS_execveat, &[here, missing]),
        ("memfd_create", SYS_memfd_create, &[name]),
        ("socket", SYS_socket, &[AF_INET as _, SOCK_STREAM as _]),
        ("socket unix", SYS_socket, &[AF_UNIX as _, SOCK_STREAM as _]),
        ("socketpair", SYS_socketpair, &[AF_UNIX as _, SOCK_STREAM as _, 0, room]),
        ("shmget", SYS_shmget, &[]),
        ("shmat", SYS_shmat, &[NONE]),
        ("shmctl", SYS_shmctl, &[NONE]),
        ("msgget", SYS_msgget, &[0x5EED]),
        ("msgsnd", SYS_msgsnd, &[NONE]),
        ("msgrcv", SYS_msgrcv, &[NONE]),
        ("semget", SYS_semget, &[]),
        ("semop", SYS_semop, &[NONE]),
        ("mq_open", SYS_mq_open, &[name]),
        ("mq_unlink", SYS_mq_unlink, &[name]),
        ("mq_timedsend", SYS_mq_timedsend, &[NONE]),
        ("kill", SYS_kill, &[other]),
        ("kill group", SYS_kill, &[]),
        ("tgkill", SYS_tgkill, &[other, other]),
        ("tkill", SYS_tkill, &[other]),
        ("rt_sigqueueinfo", SYS_rt_sigqueueinfo, &[other]),
        ("pidfd_open", SYS_pidfd_open, &[other]),
        ("prlimit64", SYS_prlimit64, &[other, 0, 0, room]),
        ("F_SETOWN", SYS_fcntl, &[1, F_SETOWN as _, other]),
        ("F_SETOWN_EX", SYS_fcntl, &[1, F_SETOWN_EX, room]),
        ("F_SETSIG", SYS_fcntl, &[1, F_SETSIG]),
        ("FIOSETOWN", SYS_ioctl, &[1, FIOSETOWN, room]),
        ("SIOCSPGRP", SYS_ioctl, &[1, SIOCSPGRP, room]),
        ("fchmod", SYS_fchmod, &[3, 0o600]),
        ("fchmodat", SYS_fchmodat, &[here, path, 0o600]),
        ("fchown", SYS_fchown, &[3, NONE, NONE]),
        ("fchownat", SYS_fchownat, &[here, path, NONE, NONE]),
        ("fsetxattr", SYS_fsetxattr, &[3, attribute]),
        ("setxattr", SYS_setxattr, &[path, attribute]),
        ("fgetxattr", SYS_fgetxattr, &[3, attribute]),
        ("utimensat", SYS_utimensat, &[3]),
        ("ftruncate", SYS_ftruncate, &[3]),
        ("truncate", SYS_truncate, &[missing]),
        ("FS_IOC_SETFLAGS", SYS_ioctl, &[3, FS_IOC_SETFLAGS as _]),
        ("FS_IOC_FSSETXATTR", SYS_ioctl, &[3, FS_IOC_FSSETXATTR]),
        ("file_setattr", SYS_FILE_SETATTR, &[here, missing]),
        ("move_pages", SYS_move_pages, &[other]),
        ("migrate_pages", SYS_migrate_pages, &[other, 8, 1, 1]),
        ("get_robust_list", SYS_get_robust_list, &[other, room, room]),
        ("mmap shared", SYS_mmap, &[0, 4096, 3, (MAP_SHARED | MAP_ANONYMOUS) as _, NONE]),
        (
            "mmap growsdown",
            SYS_mmap,
            &[0, 4096, 3, (MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN) as _, NONE],
        ),
        ("mremap", SYS_mremap, &[1]),
        ("openat", SYS_openat, &[here, path]),
        ("statx", SYS_statx, &[here, path, 0, 0, room]),
        ("newfstatat", SYS_newfstatat, &[here, path, room]),
        ("readlinkat", SYS_readlinkat, &[here, path, room, 8]),
        ("flock", SYS_flock, &[3, LOCK_SH as _]),
        ("F_OFD_SETLK", SYS_fcntl, &[3, F_OFD_SETLK as _]),
        ("F_SETLEASE", SYS_fcntl, &[3, F_SETLEASE as _, F_UNLCK as _]),
        ("PR_SET_NAME", SYS_prctl, &[PR_SET_NAME as _, name]),
        ("io_uring_enter", SYS_io_uring_enter, &[NONE]),
        ("inotify_init1", SYS_inotify_init1, &[]),
        ("unshare", SYS_unshare, &[]),
        ("clone3", SYS_clone3, &[]),
        ("fork", SYS_clone, &[SIGCHLD as _]),
    ];
    let attempt = |(name, call, given): &(&str, c_long, &[usize])| {
        let [a, b, c, d, e, f] =
            std::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
        // SAFETY: each pointer is null, or leads to a string or to room for any result. A forked
        // child only exits.
        let result = unsafe {
            let result = syscall(*call, a, b, c, d, e, f);
            if *name == "fork" && result == 0 {
                _exit(0);
            }
            result
        };
        let errno = io::Error::last_os_error().raw_os_error().filter(|_| result < 0);
        format!("{name}={}\n", errno.unwrap_or(0))
    };
    calls.iter().map(attempt).collect()
}
