//! The sockets of a program whose connections are made for it. Its `connect` never runs.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with, socketpair};

use super::Owner;
use super::listener::{Answer, Listener};
use crate::{KeeperRequest, Network};

/// The keeper never learns that a socket was closed, so it forgets the oldest.
const REMEMBERED: usize = 512;
const DNS_PORT: u16 = 53;

enum Socket {
    /// The keeper's own copy.
    Unconnected(OwnedFd),
    Connected,
    Resolver,
}

/// By inode.
#[derive(Default)]
pub(super) struct Sockets(VecDeque<(u64, Socket)>);

impl Sockets {
    pub(super) fn create(
        &mut self,
        (listener, id): (&Listener, u64),
        owner: &Owner<'_>,
        family: AddressFamily,
        kind: i32,
    ) -> Result<Answer> {
        let (socket, is_stream) = match kind & 0xf {
            libc::SOCK_STREAM => {
                (socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?, true)
            }
            _ => {
                // This keeps datagrams apart as UDP does, and cannot be sent anywhere else.
                let (near, far) = socketpair(
                    AddressFamily::UNIX,
                    SocketType::SEQPACKET,
                    SocketFlags::CLOEXEC,
                    None,
                )?;
                owner.ask(&KeeperRequest::Lookup, Some(far.as_fd()))?;
                (near, false)
            }
        };
        rustix::io::ioctl_fionbio(&socket, kind & libc::SOCK_NONBLOCK != 0)?;
        let inode = rustix::fs::fstat(&socket)?.st_ino;
        let answer = listener.hand_over(id, &socket, kind & libc::SOCK_CLOEXEC != 0)?;
        self.0.truncate(REMEMBERED - 1);
        self.0.push_front((
            inode,
            if is_stream { Socket::Unconnected(socket) } else { Socket::Resolver },
        ));
        Ok(answer)
    }

    pub(super) fn connect(
        &mut self,
        owner: &Owner<'_>,
        network: Network,
        inode: u64,
        to: SocketAddr,
    ) -> Result<Answer> {
        let (_, socket) = self.0.iter_mut().find(|(own, _)| *own == inode).ok_or(Errno::ACCESS)?;
        match socket {
            Socket::Unconnected(copy) if network == Network::Relayed => {
                owner.ask(&KeeperRequest::Connect(to), Some(copy.as_fd()))?;
                *socket = Socket::Connected;
            }
            Socket::Unconnected(_) => {
                return owner.ask(&KeeperRequest::Connect(to), None).and(Err(Errno::ACCESS));
            }
            // Before Linux 5.19, a signal makes the caller repeat a call that was performed.
            Socket::Connected => {}
            Socket::Resolver if to.port() == DNS_PORT => {}
            Socket::Resolver => return Err(Errno::ACCESS),
        }
        Ok(Answer::Done(0))
    }
}

/// Reads a `sockaddr_in` or a `sockaddr_in6`.
pub(super) fn address(bytes: &[u8]) -> Option<SocketAddr> {
    let (&[first, second, high, low], rest) = bytes.split_first_chunk()?;
    let port = u16::from_be_bytes([high, low]);
    match u16::from_ne_bytes([first, second]).into() {
        libc::AF_INET => Some((*rest.first_chunk::<4>()?, port).into()),
        libc::AF_INET6 => Some((*rest.get(4..)?.first_chunk::<16>()?, port).into()),
        _ => None,
    }
}
