//! The filter for oracles, as data. The filter lists the calls that are allowed, and every other
//! call fails with EPERM.
//!
//! No call that takes a path is listed. Even a refused lookup updates the access time of each link
//! that the lookup follows. An agent could make many links, and learn a byte of the locked file
//! from the link that an oracle chose to touch.

#![allow(clippy::unnecessary_cast, reason = "the constants' types differ between C libraries")]

use libc::*;
use rustix::rand::{GetRandomFlags, getrandom};

use super::rule_list::Action::Allow;
use super::rule_list::Condition::{HasAnyBit, Is, MaskedIs};
use super::rule_list::{DENY, NOT_IMPLEMENTED, Rule, RuleList};

const MADV_GUARD_INSTALL: c_int = 102;

/// A secret that lets a filtered process call `execve` once.
///
/// `execve` ignores its fourth, fifth and sixth arguments, so the launch passes the token there,
/// and the filter requires the token. The executed oracle cannot learn the token, and so cannot
/// call `execve` again.
#[derive(Clone, Copy)]
pub(in crate::linux) struct ExecToken(pub(super) [u32; 3]);

impl ExecToken {
    pub(in crate::linux) fn random() -> rustix::io::Result<Self> {
        let mut bytes = [[0; 4]; 3];
        getrandom(bytes.as_flattened_mut(), GetRandomFlags::empty())?;
        Ok(Self(bytes.map(u32::from_ne_bytes)))
    }

    /// Returns the last three arguments for `execve`.
    pub(in crate::linux) fn arguments(self) -> [u32; 3] {
        self.0
    }
}

pub(super) fn for_oracle(own_pid: u32, exec_token: Option<ExecToken>) -> Vec<Rule> {
    let mut rules = RuleList::default();
    allow_open_descriptors(&mut rules);
    allow_memory(&mut rules);
    allow_threads(&mut rules);
    allow_own_process(&mut rules, own_pid);
    if let Some(token) = exec_token {
        let [fourth, fifth, sixth] = token.arguments();
        rules.when(SYS_execve, &[Is(3, fourth), Is(4, fifth), Is(5, sixth)], Allow);
    }
    rules.into_vec()
}

fn allow_open_descriptors(rules: &mut RuleList) {
    rules.always(Allow, &[SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_lseek, SYS_fstat]);
    rules.always(Allow, &[SYS_write, SYS_writev, SYS_close, SYS_dup, SYS_dup3, SYS_ppoll]);
    // The commands for locks, leases and owners are left out, since other processes see their
    // effect.
    for command in [F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD, F_DUPFD_CLOEXEC, F_GET_SEALS] {
        rules.when(SYS_fcntl, &[Is(1, command as u32)], Allow);
    }
    // The timers of Go's runtime need its poller, which uses these calls.
    rules.always(Allow, &[SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait]);
    rules.always(Allow, &[SYS_eventfd2, SYS_pipe2]);
    #[cfg(target_arch = "x86_64")]
    rules.always(Allow, &[SYS_poll, SYS_epoll_wait, SYS_dup2]);
}

/// Allows only memory that the limit on data counts. The limit misses shared anonymous mappings,
/// mappings that grow down, huge pages, and a stack that `mremap` has grown. Allocators cope
/// without `mremap` by copying.
fn allow_memory(rules: &mut RuleList) {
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

fn allow_threads(rules: &mut RuleList) {
    // `clone` may make only a thread: the call needs every required flag, and may add optional
    // flags.
    let required = CLONE_VM | CLONE_SIGHAND | CLONE_THREAD;
    let optional = CLONE_FS
        | CLONE_FILES
        | CLONE_SYSVSEM
        | CLONE_SETTLS
        | CLONE_DETACHED
        | CLONE_PARENT_SETTID
        | CLONE_CHILD_SETTID
        | CLONE_CHILD_CLEARTID;
    rules.when(SYS_clone, &[MaskedIs(0, !optional as u32, required as u32)], Allow);
    // The flags of `clone3` are in memory, which a filter cannot read. glibc falls back to `clone`.
    rules.always(NOT_IMPLEMENTED, &[SYS_clone3]);
    // The operations that inherit priority are left out, since they can name a thread of another
    // process.
    let operations = [
        FUTEX_WAIT,
        FUTEX_WAKE,
        FUTEX_REQUEUE,
        FUTEX_CMP_REQUEUE,
        FUTEX_WAKE_OP,
        FUTEX_WAIT_BITSET,
        FUTEX_WAKE_BITSET,
    ];
    for operation in operations {
        rules.when(SYS_futex, &[MaskedIs(1, FUTEX_CMD_MASK as u32, operation as u32)], Allow);
    }
    rules.always(Allow, &[SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_sched_yield]);
    #[cfg(target_arch = "x86_64")]
    rules.always(Allow, &[SYS_arch_prctl]);
}

fn allow_own_process(rules: &mut RuleList, own_pid: u32) {
    rules.always(Allow, &[SYS_exit, SYS_exit_group, SYS_restart_syscall, SYS_getrandom]);
    rules.always(Allow, &[SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack]);
    rules.always(Allow, &[SYS_getpid, SYS_gettid, SYS_uname]);
    rules.always(Allow, &[SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid]);
    rules.always(Allow, &[SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday]);
    rules.always(Allow, &[SYS_nanosleep, SYS_clock_nanosleep]);
    for call in [SYS_kill, SYS_tgkill, SYS_prlimit64] {
        rules.when(call, &[Is(0, own_pid)], Allow);
    }
    // For these calls, a process id of 0 means the caller.
    for call in [SYS_prlimit64, SYS_sched_getaffinity] {
        rules.when(call, &[Is(0, 0)], Allow);
    }
}
