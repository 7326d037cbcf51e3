//! The filter for oracles, as data. It lists what is allowed, and all else fails with EPERM.
//!
//! No call that takes a path is listed. Even a refused lookup updates the access time of a link
//! on its way, and an agent that has made many links could read a byte from which one changed.

#![allow(clippy::unnecessary_cast, reason = "the constants' types differ between C libraries")]

use libc::*;

use super::bpf::Action::Allow;
use super::bpf::Rule;
use super::bpf::Test::{HasAnyBit, Is, MaskedIs};
use super::rules::{ABSENT, DENY, Rules};

const MADV_GUARD_INSTALL: c_int = 102;

/// `execve` ignores its last three registers, so the launch passes a random `ticket` in them. The
/// new program cannot learn it, and so cannot call `execve` again.
pub(super) fn for_oracles(own_pid: u32, ticket: Option<[u32; 3]>) -> Vec<Rule> {
    let mut rules = Rules::default();
    descriptors(&mut rules);
    memory(&mut rules);
    threads(&mut rules);
    itself(&mut rules, own_pid);
    if let Some([a, b, c]) = ticket {
        rules.when(SYS_execve, &[Is(3, a), Is(4, b), Is(5, c)], Allow);
    }
    rules.0
}

fn descriptors(rules: &mut Rules) {
    rules.always(Allow, &[SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_lseek, SYS_fstat]);
    rules.always(Allow, &[SYS_write, SYS_writev, SYS_close, SYS_dup, SYS_dup3, SYS_ppoll]);
    // No locks, leases or owners, which other processes can see.
    for command in [F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD, F_DUPFD_CLOEXEC, F_GET_SEALS] {
        rules.when(SYS_fcntl, &[Is(1, command as u32)], Allow);
    }
    // Go's timers need its poller.
    rules.always(Allow, &[SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait]);
    rules.always(Allow, &[SYS_eventfd2, SYS_pipe2]);
    #[cfg(target_arch = "x86_64")]
    rules.always(Allow, &[SYS_poll, SYS_epoll_wait, SYS_dup2]);
}

/// The data limit counts none of the mappings refused here. Nor does it count a stack that
/// `mremap` has grown, so that is left out too, and allocators copy instead.
fn memory(rules: &mut Rules) {
    let shared_anonymous = (MAP_SHARED | MAP_ANONYMOUS) as u32;
    rules.when(SYS_mmap, &[MaskedIs(3, shared_anonymous, shared_anonymous)], DENY);
    rules.when(SYS_mmap, &[HasAnyBit(3, (MAP_GROWSDOWN | MAP_HUGETLB) as u32)], DENY);
    rules.always(Allow, &[SYS_mmap, SYS_munmap, SYS_mprotect, SYS_brk]);
    let paging = [MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_DONTNEED];
    let layout = [MADV_FREE, MADV_HUGEPAGE, MADV_NOHUGEPAGE, MADV_GUARD_INSTALL];
    for advice in paging.into_iter().chain(layout) {
        rules.when(SYS_madvise, &[Is(2, advice as u32)], Allow);
    }
}

fn threads(rules: &mut Rules) {
    let optional = CLONE_FS | CLONE_FILES | CLONE_SYSVSEM | CLONE_SETTLS | CLONE_DETACHED;
    let optional = optional | CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;
    let thread = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD;
    rules.when(SYS_clone, &[MaskedIs(0, !optional as u32, thread as u32)], Allow);
    // Its flags are in memory, where a filter cannot see them. glibc falls back to `clone`.
    rules.always(ABSENT, &[SYS_clone3]);
    // The operations that inherit priority can name another process's thread.
    let plain = [FUTEX_WAIT, FUTEX_WAKE, FUTEX_REQUEUE, FUTEX_CMP_REQUEUE, FUTEX_WAKE_OP];
    for operation in plain.into_iter().chain([FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET]) {
        rules.when(SYS_futex, &[MaskedIs(1, FUTEX_CMD_MASK as u32, operation as u32)], Allow);
    }
    rules.always(Allow, &[SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_sched_yield]);
    #[cfg(target_arch = "x86_64")]
    rules.always(Allow, &[SYS_arch_prctl]);
}

fn itself(rules: &mut Rules, own_pid: u32) {
    rules.always(Allow, &[SYS_exit, SYS_exit_group, SYS_restart_syscall, SYS_getrandom]);
    rules.always(Allow, &[SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack]);
    rules.always(Allow, &[SYS_getpid, SYS_gettid, SYS_uname]);
    rules.always(Allow, &[SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid]);
    rules.always(Allow, &[SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday]);
    rules.always(Allow, &[SYS_nanosleep, SYS_clock_nanosleep]);
    for call in [SYS_kill, SYS_tgkill, SYS_prlimit64] {
        rules.when(call, &[Is(0, own_pid)], Allow);
    }
    for call in [SYS_prlimit64, SYS_sched_getaffinity] {
        rules.when(call, &[Is(0, 0)], Allow);
    }
}
