//! Which parts of the machine a tree gets to itself. The keeper builds what this says, and the
//! report tells it to the user.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{Access, Confinement, Namespaces, Network, PathRule, Support};

pub(crate) const TMP: &str = "/tmp";
pub(crate) const SHARED_MEMORY: &str = "/dev/shm";
pub(crate) const TERMINALS: &str = "/dev/pts";

/// The default is the layout of a tree without namespaces.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// The tree has namespaces at all: its own mounts, process ids, `/proc` and System V IPC.
    pub(crate) has_namespaces: bool,
    pub(crate) own_network: bool,
    pub(crate) own_tmp: bool,
    pub(crate) own_shared_memory: bool,
    pub(crate) own_terminals: bool,
    /// Everything but the writable paths is mounted read-only. The kernel then refuses to change
    /// modes and times there, and the keeper need not.
    pub(crate) is_host_read_only: bool,
}

impl Layout {
    pub(crate) fn new(confinement: &Confinement, support: Support) -> Self {
        if support.namespaces == Namespaces::None {
            return Self::default();
        }
        // Such grants stay on the host's mount, so that moves between them work. That mount is then
        // writable, and it takes a listener for the keeper to check changes of modes and times.
        let must_share_a_mount = support.listener && needs_moves_between_grants(confinement);
        // A writable mount of a split folder would include what is excluded from it.
        let has_split_write = confinement.write_rules().any(PathRule::is_split);
        // Under `bwrap`, a file system that the host mounts later appears writable in the tree.
        let is_host_read_only =
            support.namespaces == Namespaces::Stockade && !must_share_a_mount && !has_split_write;
        let can_replace = |folder| can_replace(folder, confinement, must_share_a_mount);
        let is_granted_in =
            |folder| confinement.paths.iter().any(|rule| rule.path.starts_with(folder));
        // `bwrap` mounts new terminals only as a part of a new `/dev`, which hides granted devices.
        let needs_hosts_dev = support.namespaces == Namespaces::Bubblewrap && is_granted_in("/dev");
        Self {
            has_namespaces: true,
            own_network: confinement.network != Network::Full,
            own_tmp: can_replace(TMP),
            own_shared_memory: can_replace(SHARED_MEMORY),
            own_terminals: can_replace(TERMINALS) && !is_granted_in(TERMINALS) && !needs_hosts_dev,
            is_host_read_only,
        }
    }

    /// Returns the folders in which the tree starts empty, and may write.
    #[cfg(target_os = "linux")]
    pub(crate) fn private_folders(self) -> impl Iterator<Item = &'static str> {
        let folders = [(TMP, self.own_tmp), (SHARED_MEMORY, self.own_shared_memory)];
        folders.into_iter().filter(|(_, is_own)| *is_own).map(|(folder, _)| folder)
    }
}

/// Returns whether two separate write grants are on one file system. The kernel moves no file from
/// one mount to another, so such grants cannot each be given a mount.
pub(crate) fn needs_moves_between_grants(confinement: &Confinement) -> bool {
    let grants: BTreeSet<&Path> = confinement.write_grants.iter().map(Path::new).collect();
    let mut devices = BTreeSet::new();
    for grant in &grants {
        let is_nested = grant.ancestors().skip(1).any(|above| grants.contains(above));
        if let Ok(metadata) = grant.metadata()
            && metadata.is_dir()
            && !is_nested
            && !devices.insert(metadata.dev())
        {
            return true;
        }
    }
    false
}

/// Returns false if a protected path is a link, over which `bwrap` can mount nothing.
pub(crate) fn can_bubblewrap_protect(confinement: &Confinement) -> bool {
    !confinement.protected.iter().any(|path| Path::new(path).is_symlink())
}

/// Returns whether a new, writable folder can take the place of one of the host's.
///
/// What is granted inside the host's folder is mounted inside the new one. Landlock's rule for the
/// new folder extends to those mounts, so each may hold nothing but what is granted.
fn can_replace(folder: &str, confinement: &Confinement, must_share_a_mount: bool) -> bool {
    let folder = Path::new(folder);
    let needs_hosts_folder = |rule: &PathRule| {
        let is_inside = rule.path.starts_with(folder);
        let is_write_grant = rule.access == Access::Write
            && confinement.write_grants.iter().any(|grant| rule.path == *grant);
        rule.covers(folder)
            || is_inside && rule.is_split()
            || is_inside && is_write_grant && must_share_a_mount
    };
    let is_real_folder = folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir());
    is_real_folder && !confinement.paths.iter().any(needs_hosts_folder)
}
