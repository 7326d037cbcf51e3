//! What a confined program may do.

use std::ffi::OsString;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::platform::baseline::is_always_readable;
use crate::{Access, Exclusion, Network, PathRule};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Confinement {
    pub paths: Vec<PathRule>,
    /// Paths that stay closed although they lie inside the system's always-readable folders.
    pub system_exclusions: Vec<Exclusion>,
    /// The root of a tree of empty folders that mirrors the folders between `/` and the allowed
    /// paths. A program that lists such a closed folder is shown the mirror, which reveals nothing
    /// beyond the allowed paths.
    pub listing_mirror: Option<OsString>,
    /// The symbolic links that lead to the allowed paths. `bwrap` hides all that is not allowed,
    /// and so has to recreate these links.
    pub links: Vec<OsString>,
    /// The real paths that stay read-only although a rule allows writing them.
    pub protected: Vec<OsString>,
    pub network: Network,
    /// The real paths of the host's Unix sockets that the program may connect to.
    pub sockets: Vec<OsString>,
    /// The TCP ports on which the host's loopback reaches the program.
    pub listen_ports: Vec<u16>,
    /// The loopback ports that are open where a proxy does the relaying, as on macOS: the proxy's
    /// port, and the ports that the user has granted.
    pub loopback_ports: Vec<u16>,
    /// The only files that can be executed, each of which must also be readable. With `None`,
    /// every readable file can be executed.
    pub programs: Option<Vec<OsString>>,
    /// Whether the keeper reports the denials that it sees to the owner. Reporting needs a seccomp
    /// listener.
    pub reports_denials: bool,
    /// Whether the keeper also looks at each call on a path, to report the paths that Landlock is
    /// about to refuse. A signal can interrupt a call while it waits for the keeper.
    pub watches_paths: bool,
    /// The most bytes of private writable memory that each process may have.
    pub max_memory_bytes: Option<u64>,
    /// The most bytes of memory that the tree's processes may use together.
    pub max_total_memory_bytes: Option<u64>,
    /// The most processes and threads that the tree may have. With `None`, a default holds.
    pub max_tasks: Option<u32>,
    /// The newest Landlock ABI to use, which imitates an older kernel.
    pub max_landlock_abi: Option<u32>,
}

impl Confinement {
    /// Returns whether a path rule, or the system's baseline, allows this access to a real path.
    pub fn permits(&self, path: &Path, access: Access) -> bool {
        if access == Access::Write && self.protects(path) {
            return false;
        }
        if self.paths.iter().any(|rule| rule.permits(path, access)) {
            return true;
        }
        let is_excluded_or_split =
            |exclusion: &Exclusion| exclusion.covers(path) || exclusion.is_within(path);
        access == Access::Read
            && is_always_readable(path)
            && !self.system_exclusions.iter().any(is_excluded_or_split)
    }

    /// Returns whether a real path is at or below a protected path.
    pub fn protects(&self, path: &Path) -> bool {
        self.protected.iter().any(|protected| path.starts_with(protected))
    }

    /// Returns the rule that makes one of the system's paths readable.
    pub(crate) fn system_rule(&self, path: impl AsRef<Path>) -> PathRule {
        PathRule {
            exclusions: self.system_exclusions.clone(),
            ..PathRule::new(path.as_ref(), Access::Read)
        }
    }

    /// Returns whether the keeper creates the program's sockets. For a program without a network,
    /// the keeper does so only to learn which address the program wanted.
    #[cfg(target_os = "linux")]
    pub(crate) fn keeper_creates_sockets(&self) -> bool {
        match self.network {
            Network::Relayed => true,
            Network::None => self.reports_denials,
            Network::Full => false,
        }
    }

    /// Returns whether the keeper opens some folders for the program to list. Landlock's right to
    /// list a folder extends to every folder below, which is too much for a split folder or a
    /// closed folder.
    #[cfg(target_os = "linux")]
    pub(crate) fn keeper_opens_folders(&self) -> bool {
        self.listing_mirror.is_some() || self.paths.iter().any(PathRule::is_split)
    }
}
