//! The filter for servers, as data. It lists what is refused, since an arbitrary Node or
//! Python program uses too many calls to list those that are allowed.

#![allow(clippy::unnecessary_cast, reason = "the constants' types differ between C libraries")]

use libc::*;

use super::bpf::Action::{self, Allow, AskKeeper, Refuse};
use super::bpf::Rule;
use super::bpf::Test::{self, HasAnyBit, Is, MaskedIs};
use crate::{Confinement, Network};

// Calls that the `libc` crate does not name on every architecture.
pub(in crate::linux) const SYS_FCHMODAT2: c_long = 452;
const SYS_STATMOUNT: c_long = 457;
const SYS_LISTMOUNT: c_long = 458;

pub(super) const DENY: Action = Refuse(EPERM);
/// For calls that programs replace with an older one when the kernel lacks them.
pub(super) const ABSENT: Action = Refuse(ENOSYS);
/// Reports success, and does nothing.
const IGNORED: Action = Refuse(0);

#[derive(Default)]
pub(super) struct Rules(pub(super) Vec<Rule>);

impl Rules {
    pub(super) fn always(&mut self, then: Action, calls: &[c_long]) {
        for &call in calls {
            self.when(call, &[], then);
        }
    }

    pub(super) fn when(&mut self, call: c_long, tests: &[Test], then: Action) {
        self.0.push(Rule { call, when: tests.to_vec(), then });
    }
}

pub(super) fn for_servers(
    confinement: &Confinement,
    is_supervised: bool,
    landlock_abi: u32,
    own_pid: u32,
) -> Vec<Rule> {
    let mut rules = Rules::default();
    kernel_surface(&mut rules);
    sockets(&mut rules, confinement.network, is_supervised && confinement.has_brokered_sockets());
    opening(&mut rules, landlock_abi);
    metadata(&mut rules);
    ioctls(&mut rules);
    other_processes(&mut rules);
    if landlock_abi < 6 {
        signals(&mut rules, own_pid);
    }
    if confinement.programs.is_some() {
        // Landlock has no say over a program in memory.
        rules.always(ABSENT, &[SYS_memfd_create]);
    }
    // Whatever the keeper lets proceed, Landlock still checks.
    if is_supervised && confinement.observed {
        observation(&mut rules);
    } else if is_supervised && confinement.needs_help_listing() {
        let telling = (O_ACCMODE | O_CREAT | O_PATH | O_TMPFILE) as u32;
        rules.when(SYS_openat, &[MaskedIs(2, telling, O_DIRECTORY as u32)], AskKeeper);
    }
    rules.0
}

fn observation(rules: &mut Rules) {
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

fn kernel_surface(rules: &mut Rules) {
    // Their operations, or their flags, are in memory, where a filter cannot see them.
    rules.always(ABSENT, &[SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register]);
    rules.always(ABSENT, &[SYS_clone3, SYS_openat2]);

    // A new namespace would bring capabilities back.
    let namespaces = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWPID;
    let namespaces = (namespaces | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) as u32;
    rules.when(SYS_clone, &[HasAnyBit(0, namespaces)], DENY);
    rules.when(SYS_unshare, &[HasAnyBit(0, namespaces | CLONE_NEWTIME as u32)], DENY);
    rules.always(DENY, &[SYS_setns, SYS_chroot, SYS_pivot_root, SYS_mount, SYS_umount2]);
    rules.always(DENY, &[SYS_open_tree, SYS_move_mount, SYS_mount_setattr, SYS_fspick]);
    rules.always(DENY, &[SYS_fsopen, SYS_fsconfig, SYS_fsmount, SYS_STATMOUNT, SYS_LISTMOUNT]);

    // With a listener of its own, a process that outlives the keeper could approve itself.
    let listener = HasAnyBit(1, SECCOMP_FILTER_FLAG_NEW_LISTENER as u32);
    rules.when(SYS_seccomp, &[Is(0, SECCOMP_SET_MODE_FILTER), listener], Refuse(EBUSY));

    // Shared with every process of the user: keyrings, System V IPC and message queues.
    rules.always(DENY, &[SYS_keyctl, SYS_add_key, SYS_request_key]);
    rules.always(DENY, &[SYS_shmget, SYS_shmat, SYS_shmctl, SYS_shmdt]);
    rules.always(DENY, &[SYS_semget, SYS_semop, SYS_semctl, SYS_semtimedop]);
    rules.always(DENY, &[SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl]);
    rules.always(DENY, &[SYS_mq_open, SYS_mq_unlink]);

    // Views of the rest of the system, and common ways to attack the kernel.
    rules.always(DENY, &[SYS_bpf, SYS_perf_event_open, SYS_userfaultfd, SYS_syslog]);
    rules.always(DENY, &[SYS_fanotify_init, SYS_name_to_handle_at, SYS_open_by_handle_at]);
    rules.always(DENY, &[SYS_quotactl, SYS_quotactl_fd]);
}

fn family(family: c_int) -> Test {
    Is(0, family as u32)
}

fn kind(kind: c_int) -> Test {
    MaskedIs(1, 0xf, kind as u32)
}

fn protocol(protocol: c_int) -> Test {
    Is(2, protocol as u32)
}

/// Plain TCP and UDP. Landlock does not see MPTCP or SCTP.
fn ip_sockets(rules: &mut Rules, then: Action) {
    for ip in [AF_INET, AF_INET6] {
        for (transport, named) in [(SOCK_STREAM, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_UDP)] {
            for number in [0, named] {
                rules.when(SYS_socket, &[family(ip), kind(transport), protocol(number)], then);
            }
        }
    }
}

/// The program holds real TCP sockets, and must have no way to aim one.
fn brokered_sockets(rules: &mut Rules) {
    ip_sockets(rules, AskKeeper);
    rules.always(AskKeeper, &[SYS_connect]);
    rules.always(DENY, &[SYS_bind, SYS_listen]);
    // Sending with this flag connects.
    for (call, flags) in [(SYS_sendto, 3), (SYS_sendmsg, 2), (SYS_sendmmsg, 3)] {
        rules.when(call, &[HasAnyBit(flags, MSG_FASTOPEN as u32)], Refuse(EOPNOTSUPP));
    }

    let option = |level: c_int, name: c_int| [Is(1, level as u32), Is(2, name as u32)];
    // A source route would send packets elsewhere. No IP option matters on loopback, and
    // resolvers give up if theirs is refused.
    for level in [SOL_IP, SOL_IPV6] {
        rules.when(SYS_setsockopt, &[Is(1, level as u32)], IGNORED);
    }
    rules.when(SYS_setsockopt, &option(SOL_TCP, TCP_FASTOPEN_CONNECT), IGNORED);
    rules.when(SYS_setsockopt, &option(SOL_TCP, TCP_ULP), Refuse(ENOENT));
    for device in [SO_BINDTODEVICE, SO_BINDTOIFINDEX] {
        rules.when(SYS_setsockopt, &option(SOL_SOCKET, device), DENY);
    }
}

fn sockets(rules: &mut Rules, network: Network, is_brokered: bool) {
    // A connected pair is how runtimes talk to their children. A datagram pair could also
    // `sendto` any socket on the host.
    for connected in [SOCK_STREAM, SOCK_SEQPACKET] {
        rules.when(SYS_socketpair, &[family(AF_UNIX), kind(connected)], Allow);
    }
    rules.always(DENY, &[SYS_socketpair]);

    match network {
        _ if is_brokered => brokered_sockets(rules),
        Network::None | Network::Relayed => {
            rules.always(DENY, &[SYS_connect, SYS_bind, SYS_listen])
        }
        Network::Full => {
            ip_sockets(rules, Allow);
            // Resolvers and `os.networkInterfaces()` list the machine's addresses this way.
            rules.when(SYS_socket, &[family(AF_NETLINK), protocol(NETLINK_ROUTE)], Allow);
        }
    }
    rules.always(DENY, &[SYS_socket]);
}

fn opening(rules: &mut Rules, landlock_abi: u32) {
    let set_id = |mode: u32| HasAnyBit(mode, (S_ISUID | S_ISGID) as u32);
    let access = |flags: u32, mode: c_int| MaskedIs(flags, O_ACCMODE as u32, mode as u32);
    let creates = (O_CREAT | (O_TMPFILE & !O_DIRECTORY)) as u32;

    // Each call with the index of its flags. The mode comes next.
    let calls = [
        (SYS_openat, 2),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, 1),
    ];
    for (call, flags) in calls {
        // Access mode 3 neither reads nor writes, so Landlock checks nothing.
        rules.when(call, &[access(flags, O_ACCMODE)], Refuse(EACCES));
        rules.when(call, &[HasAnyBit(flags, creates), set_id(flags + 1)], DENY);
        if landlock_abi < 3 {
            let empties = HasAnyBit(flags, O_TRUNC as u32);
            rules.when(call, &[access(flags, O_RDONLY), empties], Refuse(EACCES));
        }
    }
    rules.when(SYS_mknodat, &[set_id(2)], DENY);
    #[cfg(target_arch = "x86_64")]
    for call in [SYS_creat, SYS_mknod] {
        rules.when(call, &[set_id(1)], DENY);
    }
    if landlock_abi < 3 {
        rules.always(AskKeeper, &[SYS_truncate]);
    }
    // A lease on a readable file stalls everyone who opens it to write.
    rules.when(SYS_fcntl, &[Is(1, F_SETLEASE as u32)], DENY);
}

/// Landlock checks none of these.
fn metadata(rules: &mut Rules) {
    rules.always(AskKeeper, &[SYS_fchmod, SYS_fchmodat, SYS_FCHMODAT2, SYS_utimensat]);
    rules.always(AskKeeper, &[SYS_fchown, SYS_fchownat, SYS_inotify_add_watch]);
    #[cfg(target_arch = "x86_64")]
    {
        rules.always(AskKeeper, &[SYS_chmod, SYS_chown, SYS_lchown]);
        rules.always(AskKeeper, &[SYS_utime, SYS_utimes, SYS_futimesat]);
    }

    // Copying tools carry on when a file system has no extended attributes. Reading them
    // through a descriptor stays allowed, since Landlock has checked that descriptor.
    let unsupported = Refuse(EOPNOTSUPP);
    rules.always(unsupported, &[SYS_getxattr, SYS_lgetxattr, SYS_listxattr, SYS_llistxattr]);
    rules.always(unsupported, &[SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr]);
    rules.always(unsupported, &[SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr]);
}

/// Only known requests pass. Others type into the user's terminal (TIOCSTI), or change flags
/// and subvolumes through a descriptor that was opened only to read.
fn ioctls(rules: &mut Rules) {
    let terminal = [TCGETS, TCSETS, TCSETSW, TCSETSF, TCGETS2, TCSETS2, TCSETSW2, TCSETSF2];
    let terminal_state = [TCSBRK, TCFLSH, TIOCGWINSZ, TIOCGPGRP, TIOCGSID, TIOCOUTQ];
    let descriptor = [FIONREAD, FIONBIO, FIOCLEX, FIONCLEX];
    let file = [FICLONE, FICLONERANGE, FS_IOC_GETFLAGS];
    let interface = [SIOCGIFNAME, SIOCGIFCONF, SIOCGIFFLAGS, SIOCGIFADDR, SIOCGIFINDEX];
    let requests = [&terminal[..], &terminal_state, &descriptor, &file].concat();
    for request in requests.iter().map(|&r| r as u32).chain(interface.map(|r| r as u32)) {
        rules.when(SYS_ioctl, &[Is(1, request)], Allow);
    }
    rules.always(Refuse(ENOTTY), &[SYS_ioctl]);
}

fn other_processes(rules: &mut Rules) {
    rules.always(DENY, &[SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_kcmp]);
    rules.always(DENY, &[SYS_pidfd_getfd, SYS_process_madvise, SYS_process_mrelease]);
    rules.always(DENY, &[SYS_move_pages, SYS_migrate_pages, SYS_get_robust_list]);

    // 0 means the caller. For another id the keeper checks that it is in the tree.
    let scheduling = [SYS_sched_setaffinity, SYS_sched_setparam, SYS_sched_setscheduler];
    for call in scheduling.into_iter().chain([SYS_sched_setattr, SYS_prlimit64]) {
        rules.when(call, &[Is(0, 0)], Allow);
        rules.when(call, &[], AskKeeper);
    }
    // These can also name a group or a whole user.
    const IOPRIO_WHO_PROCESS: u32 = 1;
    for (call, one_process) in
        [(SYS_setpriority, PRIO_PROCESS as u32), (SYS_ioprio_set, IOPRIO_WHO_PROCESS)]
    {
        rules.when(call, &[Is(0, one_process), Is(1, 0)], Allow);
        rules.when(call, &[Is(0, one_process)], AskKeeper);
        rules.when(call, &[], DENY);
    }
}

/// For kernels whose Landlock cannot scope signals.
fn signals(rules: &mut Rules, own_pid: u32) {
    rules.when(SYS_kill, &[Is(0, 0)], Allow);
    for call in [SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo] {
        rules.when(call, &[Is(0, own_pid)], Allow);
        rules.when(call, &[], AskKeeper);
    }
    rules.always(ABSENT, &[SYS_pidfd_send_signal]);

    // A descriptor's owner gets SIGIO, and a terminal's owner is its foreground group.
    const F_SETOWN_EX: u32 = 15;
    rules.when(SYS_fcntl, &[Is(1, F_SETOWN as u32)], DENY);
    rules.when(SYS_fcntl, &[Is(1, F_SETOWN_EX)], DENY);
    rules.when(SYS_fcntl, &[Is(1, F_SETFL as u32), HasAnyBit(2, O_ASYNC as u32)], DENY);
}
