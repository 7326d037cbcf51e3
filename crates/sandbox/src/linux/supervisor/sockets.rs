//! The sockets that the keeper creates for a program. The kernel never runs the program's
//! `connect`: the owner connects a copy of the socket instead.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with, socketpair};

use super::listener::{Answer, Listener};
use super::owner::Owner;
use crate::linux::seccomp::SOCKET_TYPE_MASK;
use crate::{KeeperRequest, Network};

/// The keeper never learns that the program closed a socket, so beyond this number the keeper
/// forgets the oldest socket.
const MAX_SOCKETS: usize = 512;
const DNS_PORT: u16 = 53;

struct Socket {
    inode: u64,
    state: SocketState,
}

enum SocketState {
    /// A TCP socket that has not been connected, with the keeper's copy of the socket.
    Unconnected(OwnedFd),
    Connected,
    /// The replacement for a UDP socket, which reaches only the owner's DNS resolver.
    Resolver,
}

#[derive(Default)]
pub(super) struct Sockets {
    newest_first: VecDeque<Socket>,
}

impl Sockets {
    /// Performs the program's call of `socket`.
    pub(super) fn create(
        &mut self,
        listener: &Listener,
        call_id: u64,
        owner: &Owner<'_>,
        family: AddressFamily,
        type_and_flags: i32,
    ) -> Result<Answer> {
        let is_tcp = type_and_flags & SOCKET_TYPE_MASK == libc::SOCK_STREAM;
        let is_nonblocking = type_and_flags & libc::SOCK_NONBLOCK != 0;
        let closes_on_exec = type_and_flags & libc::SOCK_CLOEXEC != 0;

        let socket = if is_tcp {
            socket_with(family, SocketType::STREAM, SocketFlags::CLOEXEC, None)?
        } else {
            create_resolver_socket(owner)?
        };
        rustix::io::ioctl_fionbio(&socket, is_nonblocking)?;
        let inode = rustix::fs::fstat(&socket)?.st_ino;
        let flags = if closes_on_exec { OFlags::CLOEXEC } else { OFlags::empty() };
        let answer = listener.give_descriptor(call_id, &socket, flags)?;

        let state = if is_tcp { SocketState::Unconnected(socket) } else { SocketState::Resolver };
        self.newest_first.truncate(MAX_SOCKETS - 1);
        self.newest_first.push_front(Socket { inode, state });
        Ok(answer)
    }

    /// Performs the program's call of `connect`.
    pub(super) fn connect(
        &mut self,
        owner: &Owner<'_>,
        network: Network,
        inode: u64,
        address: SocketAddr,
    ) -> Result<Answer> {
        let Some(socket) = self.newest_first.iter_mut().find(|socket| socket.inode == inode) else {
            return Err(Errno::ACCESS);
        };
        match &socket.state {
            SocketState::Unconnected(copy) if network == Network::Relayed => {
                owner.ask(&KeeperRequest::Connect(address), Some(copy.as_fd()))?;
                socket.state = SocketState::Connected;
            }
            SocketState::Unconnected(_) => {
                // The program has no network, so the owner only learns the address.
                owner.ask(&KeeperRequest::Connect(address), None)?;
                return Err(Errno::ACCESS);
            }
            // Before Linux 5.19, a signal makes the caller repeat a call that was performed.
            SocketState::Connected => {}
            SocketState::Resolver if address.port() == DNS_PORT => {}
            SocketState::Resolver => return Err(Errno::ACCESS),
        }
        Ok(Answer::Return(0))
    }
}

/// Creates a socket pair, gives one end to the owner, and returns the end for the program.
/// A SEQPACKET pair keeps datagrams apart as UDP does, and cannot send to any other address.
fn create_resolver_socket(owner: &Owner<'_>) -> Result<OwnedFd> {
    let (programs_end, owners_end) =
        socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    owner.ask(&KeeperRequest::Lookup, Some(owners_end.as_fd()))?;
    Ok(programs_end)
}
