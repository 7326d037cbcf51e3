//! The filter for programs, as data. The filter lists the calls that are refused, since an
//! arbitrary Node or Python program uses too many calls for a list of allowed calls.

#![allow(clippy::unnecessary_cast, reason = "the constants' types differ between C libraries")]

use libc::*;

use super::rule_list::Action::{self, Allow, AskKeeper, Refuse};
use super::rule_list::Condition::{self, HasAnyBit, Is, MaskedIs};
use super::rule_list::{DENY, FAKE_SUCCESS, NOT_IMPLEMENTED, Rule, RuleList};
use crate::{Confinement, Network};

// The `libc` crate does not name these calls on every architecture.
pub(in crate::linux) const SYS_FCHMODAT2: c_long = 452;
const SYS_STATMOUNT: c_long = 457;
const SYS_LISTMOUNT: c_long = 458;

/// The flags that show whether `openat` opens a folder to list: of these flags, such a call has
/// O_DIRECTORY alone. O_DIRECTORY is one of the bits of O_TMPFILE.
pub(in crate::linux) const LISTING_MASK: c_int = O_ACCMODE | O_CREAT | O_PATH | O_TMPFILE;
/// The bits of `socket`'s second argument that hold the type. The other bits are flags.
pub(in crate::linux) const SOCKET_TYPE_MASK: c_int = 0xf;

const FIRST_ABI_WITH_TRUNCATION: u32 = 3;
const FIRST_ABI_WITH_SIGNAL_SCOPE: u32 = 6;

/// Whether the keeper can receive calls from the filter.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Supervision {
    Listener,
    /// [`AskKeeper`] refuses the call, so the filter must not ask about a call that the keeper
    /// would only have observed or helped with.
    NoListener,
}

pub(super) fn for_program(
    confinement: &Confinement,
    supervision: Supervision,
    landlock_abi: u32,
    own_pid: u32,
) -> Vec<Rule> {
    let has_listener = supervision == Supervision::Listener;
    let mut rules = RuleList::default();
    restrict_kernel_features(&mut rules);

    restrict_socket_pairs(&mut rules);
    if has_listener && confinement.keeper_creates_sockets() {
        hand_sockets_to_keeper(&mut rules);
    } else if confinement.network == Network::Full {
        allow_ip_sockets(&mut rules);
    } else {
        rules.always(DENY, &[SYS_connect, SYS_bind, SYS_listen]);
    }
    rules.always(DENY, &[SYS_socket]);

    restrict_opening(&mut rules, landlock_abi);
    restrict_metadata(&mut rules);
    restrict_ioctls(&mut rules);
    protect_other_processes(&mut rules);
    if landlock_abi < FIRST_ABI_WITH_SIGNAL_SCOPE {
        restrict_signals(&mut rules, own_pid);
    }
    if confinement.programs.is_some() {
        // Landlock cannot keep a file in memory from being executed.
        rules.always(NOT_IMPLEMENTED, &[SYS_memfd_create]);
    }
    // Landlock still checks each of the following calls that the keeper lets proceed.
    if has_listener && confinement.watches_paths {
        observe_path_calls(&mut rules);
    } else if has_listener && confinement.keeper_opens_folders() {
        rules.when(SYS_openat, &[MaskedIs(2, LISTING_MASK as u32, O_DIRECTORY as u32)], AskKeeper);
    }
    rules.into_vec()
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

    // Keyrings, System V IPC and message queues are shared with every process of the user.
    rules.always(DENY, &[SYS_keyctl, SYS_add_key, SYS_request_key]);
    rules.always(DENY, &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_shmdt]);
    rules.always(DENY, &[SYS_semget, SYS_semop, SYS_semctl, SYS_semtimedop]);
    rules.always(DENY, &[SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl]);
    rules.always(DENY, &[SYS_mq_open, SYS_mq_unlink]);

    // These calls reveal the rest of the system, or are common ways to attack the kernel.
    rules.always(DENY, &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog]);
    rules.always(DENY, &[SYS_fanotify_init, SYS_name_to_handle_at, SYS_open_by_handle_at]);
    rules.always(DENY, &[SYS_quotactl, SYS_quotactl_fd]);
}

fn family_is(family: c_int) -> Condition {
    Is(0, family as u32)
}

fn socket_type_is(socket_type: c_int) -> Condition {
    MaskedIs(1, SOCKET_TYPE_MASK as u32, socket_type as u32)
}

fn protocol_is(protocol: c_int) -> Condition {
    Is(2, protocol as u32)
}

/// Allows only connected pairs, which runtimes use to talk to their children. A socket of a
/// datagram pair could also `sendto` any Unix socket on this machine.
fn restrict_socket_pairs(rules: &mut RuleList) {
    for socket_type in [SOCK_STREAM, SOCK_SEQPACKET] {
        rules.when(SYS_socketpair, &[family_is(AF_UNIX), socket_type_is(socket_type)], Allow);
    }
    rules.always(DENY, &[SYS_socketpair]);
}

/// Applies `action` to the creation of plain TCP and UDP sockets. MPTCP and SCTP are left out,
/// because Landlock does not check those protocols.
fn on_tcp_and_udp_sockets(rules: &mut RuleList, action: Action) {
    const DEFAULT_PROTOCOL: c_int = 0;
    for family in [AF_INET, AF_INET6] {
        for (socket_type, named) in [(SOCK_STREAM, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_UDP)] {
            for protocol in [DEFAULT_PROTOCOL, named] {
                let conditions =
                    [family_is(family), socket_type_is(socket_type), protocol_is(protocol)];
                rules.when(SYS_socket, &conditions, action);
            }
        }
    }
}

fn allow_ip_sockets(rules: &mut RuleList) {
    on_tcp_and_udp_sockets(rules, Allow);
    // Resolvers and Node's `os.networkInterfaces()` list this machine's addresses through netlink.
    rules.when(SYS_socket, &[family_is(AF_NETLINK), protocol_is(NETLINK_ROUTE)], Allow);
}

/// Lets the keeper create and connect the program's sockets. The program holds real TCP sockets,
/// so every other way to choose a socket's destination has to be closed.
fn hand_sockets_to_keeper(rules: &mut RuleList) {
    on_tcp_and_udp_sockets(rules, AskKeeper);
    rules.always(AskKeeper, &[SYS_connect]);
    rules.always(DENY, &[SYS_bind, SYS_listen]);
    // Sending with MSG_FASTOPEN connects the socket.
    for (call, flags_index) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        rules.when(call, &[HasAnyBit(flags_index, MSG_FASTOPEN as u32)], Refuse(EOPNOTSUPP));
    }

    // An IP option could set a source route, which would send packets elsewhere. The call pretends
    // to succeed, since resolvers give up after a refusal and no IP option matters on loopback.
    for level in [SOL_IP, SOL_IPV6] {
        rules.when(SYS_setsockopt, &[Is(1, level as u32)], FAKE_SUCCESS);
    }
    let option_is = |level: c_int, name: c_int| [Is(1, level as u32), Is(2, name as u32)];
    rules.when(SYS_setsockopt, &option_is(SOL_TCP, TCP_FASTOPEN_CONNECT), FAKE_SUCCESS);
    rules.when(SYS_setsockopt, &option_is(SOL_TCP, TCP_ULP), Refuse(ENOENT));
    for name in [SO_BINDTODEVICE, SO_BINDTOIFINDEX] {
        rules.when(SYS_setsockopt, &option_is(SOL_SOCKET, name), DENY);
    }
}

fn restrict_opening(rules: &mut RuleList, landlock_abi: u32) {
    let has_set_id_bit = |mode_index: u32| HasAnyBit(mode_index, (S_ISUID | S_ISGID) as u32);
    let landlock_checks_truncation = landlock_abi >= FIRST_ABI_WITH_TRUNCATION;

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
        if !landlock_checks_truncation {
            rules.when(call, &[access_mode_is(O_RDONLY), truncates], Refuse(EACCES));
        }
    }
    rules.when(SYS_mknodat, &[has_set_id_bit(2)], DENY);
    #[cfg(target_arch = "x86_64")]
    for call in [SYS_creat, SYS_mknod] {
        rules.when(call, &[has_set_id_bit(1)], DENY);
    }
    if !landlock_checks_truncation {
        rules.always(AskKeeper, &[SYS_truncate]);
    }
    // A lease on a readable file would stall every process that opens the file to write.
    rules.when(SYS_fcntl, &[Is(1, F_SETLEASE as u32)], DENY);
}

/// Covers modes, owners, times, watches and extended attributes, none of which Landlock checks.
fn restrict_metadata(rules: &mut RuleList) {
    rules.always(AskKeeper, &[SYS_fchmod, SYS_fchmodat, SYS_FCHMODAT2, SYS_utimensat]);
    rules.always(AskKeeper, &[SYS_fchown, SYS_fchownat, SYS_inotify_add_watch]);
    #[cfg(target_arch = "x86_64")]
    {
        rules.always(AskKeeper, &[SYS_chmod, SYS_chown, SYS_lchown]);
        rules.always(AskKeeper, &[SYS_utime, SYS_utimes, SYS_futimesat]);
    }

    // This error says that the file system has no extended attributes, which copying tools accept.
    // Reading attributes through a descriptor stays allowed, since Landlock checked the opening.
    let unsupported = Refuse(EOPNOTSUPP);
    rules.always(unsupported, &[SYS_getxattr, SYS_lgetxattr, SYS_listxattr, SYS_llistxattr]);
    rules.always(unsupported, &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr]);
    rules.always(unsupported, &[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr]);
}

/// Allows only known requests. Other requests can type into the user's terminal (TIOCSTI), or
/// change flags and subvolumes through a descriptor that was opened only to read.
fn restrict_ioctls(rules: &mut RuleList) {
    let terminal = [TCGETS, TCSETS, TCSETSW, TCSETSF, TCGETS2, TCSETS2, TCSETSW2, TCSETSF2];
    let terminal_state = [TCSBRK, TCFLSH, TIOCGWINSZ, TIOCGPGRP, TIOCGSID, TIOCOUTQ];
    let descriptor = [FIONREAD, FIONBIO, FIOCLEX, FIONCLEX];
    let file = [FICLONE, FICLONERANGE, FS_IOC_GETFLAGS];
    let interface = [SIOCGIFNAME, SIOCGIFCONF, SIOCGIFFLAGS, SIOCGIFADDR, SIOCGIFINDEX];
    for request in [&terminal[..], &terminal_state, &descriptor, &file].concat() {
        rules.when(SYS_ioctl, &[Is(1, request as u32)], Allow);
    }
    // With some C libraries, these constants have another type than the constants above.
    for request in interface {
        rules.when(SYS_ioctl, &[Is(1, request as u32)], Allow);
    }
    rules.always(Refuse(ENOTTY), &[SYS_ioctl]);
}

fn protect_other_processes(rules: &mut RuleList) {
    rules.always(DENY, &[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_kcmp]);
    rules.always(DENY, &[SYS_pidfd_getfd, SYS_process_madvise, SYS_process_mrelease]);
    rules.always(DENY, &[SYS_move_pages, SYS_migrate_pages, SYS_get_robust_list]);

    // An id of 0 means the caller. For any other id, the keeper checks that the task is in the
    // tree.
    let calls_on_a_task = [
        SYS_sched_setaffinity,
        SYS_sched_setparam,
        SYS_sched_setscheduler,
        SYS_sched_setattr,
        SYS_prlimit64,
    ];
    for call in calls_on_a_task {
        rules.when(call, &[Is(0, 0)], Allow);
        rules.when(call, &[], AskKeeper);
    }
    // The first argument of these calls says what the id names. A group or a whole user is refused.
    const IOPRIO_WHO_PROCESS: u32 = 1;
    for (call, one_process) in
        [(SYS_setpriority, PRIO_PROCESS as u32), (SYS_ioprio_set, IOPRIO_WHO_PROCESS)]
    {
        rules.when(call, &[Is(0, one_process), Is(1, 0)], Allow);
        rules.when(call, &[Is(0, one_process)], AskKeeper);
        rules.when(call, &[], DENY);
    }
}

/// Keeps signals inside the tree, on a kernel whose Landlock cannot do so.
fn restrict_signals(rules: &mut RuleList, own_pid: u32) {
    // An id of 0 means the caller's process group, which is inside the tree.
    rules.when(SYS_kill, &[Is(0, 0)], Allow);
    for call in [SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo] {
        rules.when(call, &[Is(0, own_pid)], Allow);
        rules.when(call, &[], AskKeeper);
    }
    rules.always(NOT_IMPLEMENTED, &[SYS_pidfd_send_signal]);

    // The kernel sends SIGIO to the process that F_SETOWN names. On a terminal, O_ASYNC alone sends
    // SIGIO to the foreground process group.
    const F_SETOWN_EX: u32 = 15;
    rules.when(SYS_fcntl, &[Is(1, F_SETOWN as u32)], DENY);
    rules.when(SYS_fcntl, &[Is(1, F_SETOWN_EX)], DENY);
    rules.when(SYS_fcntl, &[Is(1, F_SETFL as u32), HasAnyBit(2, O_ASYNC as u32)], DENY);
}
