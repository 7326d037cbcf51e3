//! How one launch's confinement is divided between the kernel and the keeper.
//!
//! A signal can interrupt a call while it waits for the keeper, and most programs do not expect
//! that of calls on files. So the keeper gets only the calls that the kernel cannot decide.

use super::descriptors::can_copy_from_child;
use crate::layout::Layout;
use crate::{Backend, Confinement, Network, Support};

#[derive(Debug, Clone, Copy)]
pub(super) struct Duties {
    pub(super) support: Support,
    pub(super) layout: Layout,
    pub(super) ip_sockets: IpSockets,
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
        let needs_split_listing = !layout.has_namespaces && confinement.has_split_folder_to_list();
        let has_folders_to_open = confinement.listing_mirror.is_some() || needs_split_listing;
        Self {
            support: Support { copies_descriptors: can_copy_from_child(), ..support },
            layout,
            ip_sockets,
            // Under the `bwrap` backend, a descriptor from outside the mounts would open
            // everything below its folder.
            opens_folders: has_folders_to_open && support.backend == Backend::Landlock,
        }
    }

    /// Returns whether the keeper opens the files in the `/proc` folders of the tree's processes.
    /// Landlock can have no rule for the folder of a process that has yet to start.
    pub(super) fn opens_process_files(&self) -> bool {
        !self.layout.has_namespaces && self.support.backend == Backend::Landlock
    }
}
