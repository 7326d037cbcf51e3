//! What to start, and what it may do.

use std::ffi::OsString;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::wire::path_as_bytes;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spec {
    /// Ignored when [`Descriptors::executable`] is given.
    pub program: OsString,
    /// Starts with the program's own name.
    pub argv: Vec<OsString>,
    /// The whole environment. Nothing is inherited.
    pub env: Vec<(OsString, OsString)>,
    #[serde(with = "path_as_bytes")]
    pub cwd: PathBuf,
    /// Without one the tree is still ended with its owner, and nothing else is enforced.
    pub confinement: Option<Confinement>,
    /// Folders that the keeper deletes once the tree has ended, even if the owner was killed.
    pub remove_after: Vec<OsString>,
}

/// The only descriptors that the program receives.
#[derive(Debug, Clone, Copy)]
pub struct Descriptors<'a> {
    pub stdio: [BorrowedFd<'a>; 3],
    /// Execute this open file, so that what was hashed is what runs.
    pub executable: Option<BorrowedFd<'a>>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Confinement {
    pub paths: Vec<PathRule>,
    /// Kept closed even where it lies inside the system's always-readable folders.
    pub system_except: Vec<Exclusion>,
    /// A tree of empty folders that mirrors the way from `/` to the grants. Listing a closed
    /// folder on that way shows its mirror, which tells nothing that the grants do not.
    pub outline: Option<OsString>,
    /// The links on the way to the grants, for a sandbox that hides all else.
    pub links: Vec<OsString>,
    pub network: Network,
    /// Where connections are relayed by a proxy: its port, and the granted ports on this machine.
    pub loopback_ports: Vec<u16>,
    /// If present, only these files can be executed, and only where they are readable.
    pub programs: Option<Vec<OsString>>,
    /// Whether the owner is told what is refused, where the kernel has a listener to give.
    pub observed: bool,
    /// Bytes of private writable memory for each process.
    pub memory: Option<u64>,
    /// Use no Landlock feature newer than this ABI, as an older kernel would.
    pub landlock_abi_at_most: Option<u32>,
}

impl Confinement {
    pub(crate) fn needs_channel(&self) -> bool {
        self.network == Network::Relayed || self.observed
    }

    /// Whether a grant, or the system's baseline, opens this real path.
    pub fn permits(&self, path: &Path, access: Access) -> bool {
        let granted = self.paths.iter().any(|grant| {
            (access == Access::Read || grant.access == Access::Write)
                && grant.covers(path)
                && !grant.splits(path)
        });
        let is_excepted =
            |except: &Exclusion| except.covers(path) || except.path().starts_with(path);
        granted
            || access == Access::Read
                && crate::is_always_readable(path)
                && !self.system_except.iter().any(is_excepted)
    }
}

#[cfg(target_os = "linux")]
impl Confinement {
    /// Whether the keeper makes its sockets. Without a network, that only learns what it wanted.
    pub(crate) fn has_brokered_sockets(&self) -> bool {
        self.network == Network::Relayed || self.network == Network::None && self.observed
    }

    /// Landlock's right to list a folder extends to all below it, so where that would be too
    /// much, the keeper opens the folder.
    pub(crate) fn needs_help_listing(&self) -> bool {
        self.outline.is_some() || self.paths.iter().any(|grant| grant.splits(&grant.path))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Network {
    #[default]
    None,
    /// TCP connections that the owner makes for it, and the owner's answers to its lookups.
    Relayed,
    /// IP traffic to any address. The host's Unix sockets stay closed.
    Full,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    /// Read, list and execute.
    Read,
    /// All of `Read`, and create, change, move and delete.
    Write,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathRule {
    /// A real path: the launch fails if opening it leads anywhere else.
    #[serde(with = "path_as_bytes")]
    pub path: PathBuf,
    pub access: Access,
    pub except: Vec<Exclusion>,
}

impl PathRule {
    pub fn new(path: impl Into<PathBuf>, access: Access) -> Self {
        Self { path: path.into(), access, except: Vec::new() }
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.starts_with(&self.path) && !self.except.iter().any(|except| except.covers(path))
    }

    /// Whether `folder` is granted entry by entry, because something below it is excluded.
    pub fn splits(&self, folder: &Path) -> bool {
        self.covers(folder) && self.except.iter().any(|except| except.path().starts_with(folder))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exclusion {
    /// A path and all below it.
    Tree(#[serde(with = "path_as_bytes")] PathBuf),
    /// The entries of a folder whose names start with a dot, present and future.
    HiddenIn(#[serde(with = "path_as_bytes")] PathBuf),
    /// The entries of a folder whose names start with a digit: the processes in `/proc`.
    NumberedIn(#[serde(with = "path_as_bytes")] PathBuf),
}

impl Exclusion {
    pub fn path(&self) -> &Path {
        let (Self::Tree(path) | Self::HiddenIn(path) | Self::NumberedIn(path)) = self;
        path
    }

    pub fn covers(&self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(self.path()) else { return false };
        let first = inside.as_os_str().as_encoded_bytes().first();
        match self {
            Self::Tree(_) => true,
            Self::HiddenIn(_) => first == Some(&b'.'),
            Self::NumberedIn(_) => first.is_some_and(u8::is_ascii_digit),
        }
    }
}
