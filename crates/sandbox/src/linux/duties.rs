//! How one launch's confinement is divided between the kernel and the keeper.
//!
//! A signal can interrupt a call while it waits for the keeper, and most programs do not expect
//! that of calls on files. So the keeper gets only the calls that the kernel cannot decide.

use std::fs;

use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open};

use crate::layout::Layout;
use crate::{Backend, Confinement, Network, Support};

const FIRST_ABI_WITH_UNIX_SOCKETS: u32 = 9;

#[derive(Debug, Clone, Copy)]
pub(super) struct Duties {
    pub(super) support: Support,
    pub(super) layout: Layout,
    pub(super) ip_sockets: IpSockets,
    /// Whether the keeper can take a copy of one of the program's descriptors. Most containers
    /// forbid that, and the keeper then has to create the sockets that it will need.
    pub(super) can_copy_descriptors: bool,
    /// Whether the keeper opens some folders for the program to list. Landlock's right to list a
    /// folder extends to every folder below, which is too much for a split or a closed folder.
    pub(super) opens_folders: bool,
}

/// Where the program's TCP and UDP sockets are.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum IpSockets {
    /// On the host's network, to use freely.
    Unrestricted,
    /// In a network namespace that has only a loopback.
    OwnLoopback,
    /// On the host's network, so only the keeper may connect them or have them listen.
    Supervised,
    Refused,
}

impl Duties {
    pub(super) fn new(confinement: &Confinement, support: Support, layout: Layout) -> Self {
        let needs_ip_sockets = confinement.network == Network::Relayed
            || confinement.reports_denials
            || !confinement.listen_ports.is_empty();
        let ip_sockets = if confinement.network == Network::Full {
            IpSockets::Unrestricted
        } else if layout.own_network {
            IpSockets::OwnLoopback
        } else if needs_ip_sockets {
            IpSockets::Supervised
        } else {
            IpSockets::Refused
        };
        // With namespaces, what is excluded from a split folder is hidden by mounts instead.
        let needs_split_listing = !layout.own_processes && confinement.has_split_folder_to_list();
        let has_folders_to_open = confinement.listing_mirror.is_some() || needs_split_listing;
        Self {
            support,
            layout,
            ip_sockets,
            can_copy_descriptors: can_copy_descriptors(),
            // Under the `bwrap` backend, a descriptor from outside the mounts would open
            // everything below its folder.
            opens_folders: has_folders_to_open && support.backend == Backend::Landlock,
        }
    }

    /// Returns whether Landlock keeps the program from the host's Unix sockets. Where it does not,
    /// the kernel may run no `connect`: another thread could swap in any socket and any address.
    pub(super) fn landlock_checks_unix_sockets(&self) -> bool {
        self.support.landlock_abi >= FIRST_ABI_WITH_UNIX_SOCKETS
    }

    /// Returns whether the keeper opens the files in the `/proc` folders of the tree's processes.
    /// Landlock can have no rule for the folder of a process that has yet to start.
    pub(super) fn opens_process_files(&self) -> bool {
        !self.layout.own_processes && self.support.backend == Backend::Landlock
    }

    /// Returns whether the keeper opens the other end of the tree's pseudo-terminals.
    pub(super) fn opens_terminals(&self) -> bool {
        !self.layout.own_terminals && self.support.backend == Backend::Landlock
    }
}

fn can_copy_descriptors() -> bool {
    // From level 2, Yama lets no ordinary process look into another.
    let yama_level = fs::read("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    if matches!(yama_level.first(), Some(b'2' | b'3')) {
        return false;
    }
    let Ok(this_process) = pidfd_open(getpid(), PidfdFlags::empty()) else { return false };
    pidfd_getfd(&this_process, 0, PidfdGetfdFlags::empty()).is_ok()
}
