//! The filter for programs, as data. The filter lists the calls that are refused, since an
//! arbitrary Node or Python program uses too many calls for a list of allowed calls.

#![allow(clippy::unnecessary_cast, reason = "the constants' types differ between C libraries")]

use libc::*;

use super::rule_list::Action::{Allow, AskKeeper, Refuse};
use super::rule_list::Condition::{HasAnyBit, Is, MaskedIs};
use super::rule_list::{DENY, NOT_IMPLEMENTED, Rule, RuleList};
use super::socket_rules::restrict_sockets;
use crate::linux::duties::Duties;
use crate::{Backend, Confinement};

// The `libc` crate does not name these calls on every architecture.
pub(in crate::linux) const SYS_FCHMODAT2: c_long = 452;
const SYS_STATMOUNT: c_long = 457;
const SYS_LISTMOUNT: c_long = 458;

/// The flags that show whether `openat` opens a folder to list: of these flags, such a call has
/// O_DIRECTORY alone. O_DIRECTORY is one of the bits of O_TMPFILE.
pub(in crate::linux) const LISTING_MASK: c_int = O_ACCMODE | O_CREAT | O_PATH | O_TMPFILE;
/// A plain opening to read has none of these flags. Programs open files in `/proc` in that way, and
/// tools that walk a tree of files do not.
pub(in crate::linux) const PLAIN_READ_MASK: c_int = !(O_CLOEXEC | KERNELS_O_LARGEFILE);
/// musl passes this flag, which glibc defines as 0.
const KERNELS_O_LARGEFILE: c_int = if cfg!(target_arch = "x86_64") { 0o100_000 } else { 0o400_000 };
const SET_ID_BITS: u32 = (S_ISUID | S_ISGID) as u32;

const FIRST_ABI_WITH_TRUNCATION: u32 = 3;
const FIRST_ABI_WITH_SIGNAL_SCOPE: u32 = 6;

/// The ids of the program's first process and of its parent, as the program sees them.
#[derive(Debug, Clone, Copy)]
pub(super) struct ProcessIds {
    pub(super) own: u32,
    pub(super) parent: u32,
}

/// Without a listener, [`AskKeeper`] refuses the call. The filter then must not ask about a call
/// that the keeper would only have observed or helped with.
pub(super) fn for_program(
    confinement: &Confinement,
    duties: &Duties,
    ids: ProcessIds,
) -> Vec<Rule> {
    let mut rules = RuleList::default();
    restrict_kernel_features(&mut rules);
    if !duties.layout.has_namespaces {
        refuse_shared_ipc(&mut rules);
    }
    restrict_sockets(&mut rules, confinement, duties);
    restrict_opening(&mut rules, duties);
    restrict_metadata(&mut rules, duties);
    restrict_ioctls(&mut rules, duties);
    protect_other_processes(&mut rules, duties, ids);
    if duties.support.landlock_abi < FIRST_ABI_WITH_SIGNAL_SCOPE {
        restrict_signals(&mut rules, duties, ids);
    }
    if confinement.programs.is_some() {
        // Landlock cannot keep a file in memory from being executed.
        rules.always(NOT_IMPLEMENTED, &[SYS_memfd_create]);
    }
    if confinement.max_memory_bytes.is_some() {
        // The kernel counts such a mapping as a stack, which the limit leaves out.
        rules.when(SYS_mmap, &[HasAnyBit(3, MAP_GROWSDOWN as u32)], Refuse(ENOMEM));
    }
    // Landlock still checks each of the following calls that the keeper lets proceed.
    if duties.support.listener && confinement.watches_paths {
        observe_path_calls(&mut rules);
    } else if duties.support.listener {
        hand_some_openings_to_keeper(&mut rules, duties);
    }
    rules.into_vec()
}

/// Hands the keeper as few calls of `open` as it needs in order to see those that it performs.
fn hand_some_openings_to_keeper(rules: &mut RuleList, duties: &Duties) {
    if duties.opens_folders {
        rules.when(SYS_openat, &[MaskedIs(2, LISTING_MASK as u32, O_DIRECTORY as u32)], AskKeeper);
    }
    if duties.opens_process_files() {
        let is_plain_read = |flags_index| MaskedIs(flags_index, PLAIN_READ_MASK as u32, 0);
        rules.when(SYS_openat, &[Is(0, AT_FDCWD as u32), is_plain_read(2)], AskKeeper);
        #[cfg(target_arch = "x86_64")]
        rules.when(SYS_open, &[is_plain_read(1)], AskKeeper);
    }
}

/// Shows the keeper the calls on paths that Landlock may refuse.
fn observe_path_calls(rules: &mut RuleList) {
    rules.when(SYS_openat, &[MaskedIs(2, O_PATH as u32, 0)], AskKeeper);
    rules.always(AskKeeper, &[SYS_execve, SYS_mkdirat, SYS_unlinkat, SYS_symlinkat]);
    rules.always(AskKeeper, &[SYS_linkat, SYS_renameat2]);
    #[cfg(target_arch = "x86_64")]
    {
        rules.when(SYS_open, &[MaskedIs(1, O_PATH as u32, 0)], AskKeeper);
        rules.always(AskKeeper, &[SYS_creat, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_symlink]);
        rules.always(AskKeeper, &[SYS_link, SYS_rename, SYS_renameat]);
    }
}

fn restrict_kernel_features(rules: &mut RuleList) {
    // These calls take their operations or flags from memory, which a filter cannot read.
    rules.always(NOT_IMPLEMENTED, &[SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register]);
    rules.always(NOT_IMPLEMENTED, &[SYS_clone3, SYS_openat2]);

    // A new namespace would bring capabilities back.
    let namespaces = CLONE_NEWUSER
        | CLONE_NEWNS
        | CLONE_NEWNET
        | CLONE_NEWPID
        | CLONE_NEWIPC
        | CLONE_NEWUTS
        | CLONE_NEWCGROUP;
    rules.when(SYS_clone, &[HasAnyBit(0, namespaces as u32)], DENY);
    rules.when(SYS_unshare, &[HasAnyBit(0, (namespaces | CLONE_NEWTIME) as u32)], DENY);
    rules.always(DENY, &[SYS_setns, SYS_chroot, SYS_pivot_root, SYS_mount, SYS_umount2]);
    rules.always(DENY, &[SYS_open_tree, SYS_move_mount, SYS_mount_setattr, SYS_fspick]);
    rules.always(DENY, &[SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_STATMOUNT, SYS_LISTMOUNT]);

    // A process that outlived the keeper could create a listener, and allow the calls that the
    // keeper would have refused.
    let wants_listener = HasAnyBit(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as u32);
    rules.when(SYS_seccomp, &[Is(0, SECCOMP_SET_MODE_FILTER), wants_listener], Refuse(EBUSY));

    // Keyrings are shared with every process of the user.
    rules.always(DENY, &[SYS_keyctl, SYS_add_key, SYS_request_key]);

    // These calls reveal the rest of the system, or are common ways to attack the kernel.
    rules.always(DENY, &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog]);
    rules.always(DENY, &[SYS_fanotify_init, SYS_name_to_handle_at, SYS_open_by_handle_at]);
    rules.always(DENY, &[SYS_quotactl, SYS_quotactl_fd]);
}

/// Without a namespace, System V IPC and message queues are shared with the user's processes.
fn refuse_shared_ipc(rules: &mut RuleList) {
    rules.always(DENY, &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_shmdt]);
    rules.always(DENY, &[SYS_semget, SYS_semop, SYS_semctl, SYS_semtimedop]);
    rules.always(DENY, &[SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl]);
    rules.always(DENY, &[SYS_mq_open, SYS_mq_unlink]);
}

fn restrict_opening(rules: &mut RuleList, duties: &Duties) {
    let has_set_id_bit = |mode_index: u32| HasAnyBit(mode_index, SET_ID_BITS);
    let kernel_checks_truncation =
        duties.support.landlock_abi >= FIRST_ABI_WITH_TRUNCATION || duties.layout.is_host_read_only;

    let open_calls = [
        (SYS_openat, 2),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, 1),
    ];
    for (call, flags_index) in open_calls {
        let mode_index = flags_index + 1;
        let access_mode_is = |mode: c_int| MaskedIs(flags_index, O_ACCMODE as u32, mode as u32);
        let creates = HasAnyBit(flags_index, (O_CREAT | (O_TMPFILE & !O_DIRECTORY)) as u32);
        let truncates = HasAnyBit(flags_index, O_TRUNC as u32);

        // Access mode 3 neither reads nor writes, so Landlock would let any file be opened.
        rules.when(call, &[access_mode_is(O_ACCMODE)], Refuse(EACCES));
        rules.when(call, &[creates, has_set_id_bit(mode_index)], DENY);
        if !kernel_checks_truncation {
            rules.when(call, &[access_mode_is(O_RDONLY), truncates], Refuse(EACCES));
        }
    }
    rules.when(SYS_mknodat, &[has_set_id_bit(2)], DENY);
    #[cfg(target_arch = "x86_64")]
    for call in [SYS_creat, SYS_mknod] {
        rules.when(call, &[has_set_id_bit(1)], DENY);
    }
    if !kernel_checks_truncation {
        rules.always(AskKeeper, &[SYS_truncate]);
    }
    // A lease on a readable file would stall every process that opens the file to write.
    rules.when(SYS_fcntl, &[Is(1, F_SETLEASE as u32)], DENY);
}

/// Covers modes, owners, times, watches and extended attributes, none of which Landlock checks.
fn restrict_metadata(rules: &mut RuleList, duties: &Duties) {
    let chmod_calls = [
        (SYS_fchmod, 1),
        (SYS_fchmodat, 2),
        (SYS_FCHMODAT2, 2),
        #[cfg(target_arch = "x86_64")]
        (SYS_chmod, 1),
    ];
    if duties.layout.is_host_read_only {
        for (call, mode_index) in chmod_calls {
            rules.when(call, &[HasAnyBit(mode_index, SET_ID_BITS)], AskKeeper);
        }
    } else {
        rules.always(AskKeeper, &chmod_calls.map(|(call, _)| call));
        rules.always(AskKeeper, &[SYS_utimensat, SYS_fchown, SYS_fchownat]);
        #[cfg(target_arch = "x86_64")]
        rules.always(AskKeeper, &[SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat]);
    }
    rules.always(AskKeeper, &[SYS_inotify_add_watch]);

    // This error says that the file system has no extended attributes, which copying tools accept.
    // Reading attributes through a descriptor stays allowed, since Landlock checked the opening.
    let unsupported = Refuse(EOPNOTSUPP);
    rules.always(unsupported, &[SYS_getxattr, SYS_lgetxattr, SYS_listxattr, SYS_llistxattr]);
    rules.always(unsupported, &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr]);
    rules.always(unsupported, &[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr]);
}

/// Allows only known requests. Other requests can type into the user's terminal (TIOCSTI), or
/// change flags and subvolumes through a descriptor that was opened only to read.
fn restrict_ioctls(rules: &mut RuleList, duties: &Duties) {
    // This request opens the other end of a pseudo-terminal. Landlock can allow that only for all
    // of `/dev/pts`, which may be the host's.
    let shares_terminals =
        !duties.layout.own_terminals && duties.support.backend == Backend::Landlock;
    let is_for_keeper = shares_terminals && duties.support.listener;
    rules.when(
        SYS_ioctl,
        &[Is(1, TIOCGPTPEER as u32)],
        if is_for_keeper { AskKeeper } else { Allow },
    );

    let terminal = [TCGETS, TCSETS, TCSETSW, TCSETSF, TCGETS2, TCSETS2, TCSETSW2, TCSETSF2];
    let terminal_state = [TCSBRK, TCFLSH, TIOCGWINSZ, TIOCGPGRP, TIOCGSID, TIOCOUTQ];
    let pseudo_terminal = [TIOCGPTN, TIOCSPTLCK, TIOCPKT, TIOCSIG, TIOCSWINSZ, TCXONC, TCSBRKP];
    let session = [TIOCSCTTY, TIOCNOTTY, TIOCSPGRP];
    let descriptor = [FIONREAD, FIONBIO, FIOCLEX, FIONCLEX];
    let file = [FICLONE, FICLONERANGE, FS_IOC_GETFLAGS];
    let interface = [SIOCGIFNAME, SIOCGIFCONF, SIOCGIFFLAGS, SIOCGIFADDR, SIOCGIFINDEX];
    let interface_details = [SIOCGIFNETMASK, SIOCGIFBRDADDR, SIOCGIFHWADDR, SIOCGIFMTU];
    let groups = [&terminal[..], &terminal_state, &pseudo_terminal, &session, &descriptor, &file];
    for request in groups.concat() {
        rules.when(SYS_ioctl, &[Is(1, request as u32)], Allow);
    }
    // With some C libraries, these constants have another type than the constants above.
    for request in [&interface[..], &interface_details].concat() {
        rules.when(SYS_ioctl, &[Is(1, request as u32)], Allow);
    }
    rules.always(Refuse(ENOTTY), &[SYS_ioctl]);
}

/// Decides a call that names a task by the id in one argument. In the tree's own namespace, only
/// the keeper and the program's parent are not the program's.
fn restrict_target(
    rules: &mut RuleList,
    call: c_long,
    index: u32,
    duties: &Duties,
    ids: ProcessIds,
) {
    const EVERY_PROCESS: i32 = -1;
    const INNER_KEEPER: u32 = 1;
    if duties.layout.has_namespaces {
        for id in [EVERY_PROCESS as u32, INNER_KEEPER, ids.parent] {
            rules.when(call, &[Is(index, id)], DENY);
        }
    } else {
        // An id of 0 means the caller, or the caller's process group.
        for id in [0, ids.own] {
            rules.when(call, &[Is(index, id)], Allow);
        }
        rules.when(call, &[], AskKeeper);
    }
}

fn protect_other_processes(rules: &mut RuleList, duties: &Duties, ids: ProcessIds) {
    rules.always(DENY, &[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_kcmp]);
    rules.always(DENY, &[SYS_pidfd_getfd, SYS_process_madvise, SYS_process_mrelease]);
    rules.always(DENY, &[SYS_move_pages, SYS_migrate_pages, SYS_get_robust_list]);

    for call in
        [SYS_sched_setaffinity, SYS_sched_setparam, SYS_sched_setscheduler, SYS_sched_setattr]
    {
        restrict_target(rules, call, 0, duties, ids);
    }
    // The id of any of the keeper's threads would lower the limits of the whole keeper.
    rules.when(SYS_prlimit64, &[Is(0, 0)], Allow);
    rules.always(AskKeeper, &[SYS_prlimit64]);

    // The first argument of these calls says what the id names. A group or a whole user is refused.
    const IOPRIO_WHO_PROCESS: u32 = 1;
    for (call, one_process) in
        [(SYS_setpriority, PRIO_PROCESS as u32), (SYS_ioprio_set, IOPRIO_WHO_PROCESS)]
    {
        for other_kind in (0..=3).filter(|kind| *kind != one_process) {
            rules.when(call, &[Is(0, other_kind)], DENY);
        }
        restrict_target(rules, call, 1, duties, ids);
    }
}

/// Keeps signals inside the tree, on a kernel whose Landlock cannot do so.
fn restrict_signals(rules: &mut RuleList, duties: &Duties, ids: ProcessIds) {
    for call in [SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo] {
        restrict_target(rules, call, 0, duties, ids);
    }
    rules.always(NOT_IMPLEMENTED, &[SYS_pidfd_send_signal]);

    // The kernel sends SIGIO to the process that F_SETOWN names. On a terminal, O_ASYNC alone sends
    // SIGIO to the foreground process group.
    const F_SETOWN_EX: u32 = 15;
    rules.when(SYS_fcntl, &[Is(1, F_SETOWN as u32)], DENY);
    rules.when(SYS_fcntl, &[Is(1, F_SETOWN_EX)], DENY);
    rules.when(SYS_fcntl, &[Is(1, F_SETFL as u32), HasAnyBit(2, O_ASYNC as u32)], DENY);
}
