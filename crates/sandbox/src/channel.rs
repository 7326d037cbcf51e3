//! What a keeper asks of its owner: it holds no host rules and no keys, and keeps no records.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::wire::{self, path_as_bytes};

/// The calling thread waits until [`Channel::answer`], so what it says next comes after.
#[derive(Debug, Serialize, Deserialize)]
pub enum KeeperRequest {
    /// The kernel is about to refuse this. That is inferred, and the program can falsify it.
    Denied(PathDenial),
    /// With the far end of what the program takes for a UDP socket.
    Lookup,
    /// With a copy of the program's socket, unless it has no network.
    Connect(SocketAddr),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathDenial {
    pub act: PathAction,
    /// A real path.
    #[serde(with = "path_as_bytes")]
    pub path: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathAction {
    Read,
    Write,
    /// Making, moving or deleting an entry, which takes a right to its folder.
    Create,
    /// Starting a program that is not listed.
    Execute,
    /// Opening a granted file that another has replaced since the launch.
    Reopen,
}

/// The owner's end.
#[derive(Debug)]
pub struct Channel(pub(crate) UnixStream);

impl Channel {
    /// Fails once the keeper is gone. A question arrives whole, so the socket need not block.
    pub fn receive(&self) -> io::Result<(KeeperRequest, Option<OwnedFd>)> {
        wire::receive(&self.0).map(|(ask, mut descriptors)| (ask, descriptors.pop()))
    }

    pub fn answer(&self, result: Result<(), Errno>) -> io::Result<()> {
        let errno = result.err().map_or(0, |errno| errno.raw_os_error() as u8);
        (&self.0).write_all(&[errno])
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
