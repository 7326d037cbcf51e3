//! The channel on which a keeper sends requests to its owner. The keeper has to ask because the
//! owner alone holds the allowed hosts and the keys, and keeps the record of denials.

use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use crate::{path_as_bytes, wire};

/// A request that a system call of the program has caused.
///
/// The program's thread stays blocked until [`Channel::answer`]. The owner therefore handles a
/// request before the thread can print anything about the outcome.
#[derive(Debug, Serialize, Deserialize)]
pub enum KeeperRequest {
    /// The kernel is about to refuse an action on a path. The keeper infers the refusal, and a
    /// hostile program can make the inference wrong.
    Denied(PathDenial),
    /// The program tried to use a socket for which it has no grant.
    SocketDenied(SocketDenial),
    /// The program asked for a UDP socket, and gets one end of a socket pair instead. The request
    /// carries the other end, on which the owner answers DNS queries.
    Lookup,
    /// The program wants to connect to this address. The request carries a copy of the program's
    /// socket, unless the program has no network.
    Connect(SocketAddr),
    /// A program that has the whole network is beginning a TCP connection to this address. This is no
    /// question: the program does not wait, and the owner must not answer.
    Connecting(SocketAddr),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum SocketDenial {
    /// Connecting to the host's Unix socket at this real path was refused.
    Connect(#[serde(with = "path_as_bytes")] PathBuf),
    /// Connecting to a Unix socket of the host that has this abstract name, and so no path that
    /// could be granted, was refused.
    ConnectAbstract(String),
    /// Listening on this TCP port was refused, since the tree has no loopback of its own. Port 0
    /// asks for any free port.
    Listen(u16),
    /// The program listens on this TCP port of its own loopback, which the host cannot reach.
    ListenPrivately(u16),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathDenial {
    pub action: PathAction,
    /// The real path, with every link resolved.
    #[serde(with = "path_as_bytes")]
    pub path: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PathAction {
    Read,
    Write,
    /// Making, moving or deleting an entry, which needs write access to the entry's folder.
    Create,
    /// Starting a program that is not in [`crate::Confinement::programs`].
    Execute,
    /// Opening an allowed path whose file has been replaced since the launch.
    Reopen,
}

/// The owner's end of the channel.
#[derive(Debug)]
pub struct Channel {
    pub(crate) socket: UnixStream,
    /// `None` if the tree shares the host's network.
    pub own_loopback: Option<OwnLoopback>,
}

/// Sockets on the loopback of a tree that has a network of its own. The owner's own sockets cannot
/// be reached from there.
#[derive(Debug)]
pub struct OwnLoopback {
    /// The listener to which the owner connects the program's sockets.
    pub relay: TcpListener,
    /// The socket at which the program's DNS queries arrive.
    pub resolver: UdpSocket,
}

impl Channel {
    /// Returns the next request with its descriptor, or fails once the keeper is gone.
    /// A request arrives whole, so the caller may make the socket non-blocking.
    pub fn receive(&self) -> io::Result<(KeeperRequest, Option<OwnedFd>)> {
        let (request, mut descriptors) = wire::receive(&self.socket)?;
        Ok((request, descriptors.pop()))
    }

    /// Answers the last request with one byte: 0 for success, or else the error number.
    pub fn answer(&self, result: Result<(), Errno>) -> io::Result<()> {
        let errno = match result {
            Ok(()) => 0,
            Err(errno) => errno.raw_os_error() as u8,
        };
        (&self.socket).write_all(&[errno])
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
