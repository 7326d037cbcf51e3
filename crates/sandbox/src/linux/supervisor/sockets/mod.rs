//! The program's calls of `socket`, `connect` and `listen`.
//!
//! The keeper acts on its own copy of the program's socket, with its own copy of the address. It
//! lets the kernel run such a call only where the kernel would stop every other socket and address
//! that a second thread could swap in.

mod address;
mod background;
mod forward;
mod ip;
mod table;
mod unix;

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::OFlags;
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with, socketpair, sockopt};

pub(super) use self::address::Address;
use self::forward::ForwardedPorts;
use self::table::{Socket, SocketTable};
use self::unix::OwnSockets;
use super::caller::Caller;
use super::context::Context;
use super::listener::Answer;
use crate::KeeperRequest;
use crate::linux::duties::IpSockets;
use crate::linux::seccomp::SOCKET_TYPE_MASK;

#[derive(Default)]
pub(super) struct Sockets {
    table: SocketTable,
    own_unix_sockets: OwnSockets,
    /// The inodes of the sockets that the tree has had listen on each TCP port, newest first.
    own_listeners: BTreeMap<u16, VecDeque<u64>>,
    forwarded_ports: ForwardedPorts,
}

/// One call on a socket, with all that is needed to answer it.
pub(super) struct SocketCall<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) caller: &'a Caller,
    pub(super) id: u64,
}

impl SocketCall<'_> {
    /// Returns whether the kernel would itself refuse whatever the program may not connect to.
    fn can_kernel_connect(&self) -> bool {
        self.context.duties.support.landlock_checks_unix_sockets()
    }

    /// Landlock takes a Unix socket that the keeper has created for one of the host's. So where the
    /// keeper creates the tree's sockets, it has to connect them too.
    fn can_kernel_connect_unix(&self, socket: &Socket) -> bool {
        let is_keepers =
            !self.context.duties.support.copies_descriptors && matches!(socket, Socket::Copy(_));
        self.can_kernel_connect() && !is_keepers
    }
}

impl Sockets {
    /// Performs the program's call of `socket`.
    pub(super) fn create(
        &mut self,
        call: &SocketCall<'_>,
        family: AddressFamily,
        type_and_flags: i32,
    ) -> Result<Answer> {
        let socket_type = SocketType::from_raw((type_and_flags & SOCKET_TYPE_MASK).cast_unsigned());
        let is_udp = socket_type == SocketType::DGRAM;
        let socket = if is_udp {
            create_resolver_socket(call.context)?
        } else {
            socket_with(family, socket_type, SocketFlags::CLOEXEC, None)?
        };
        rustix::io::ioctl_fionbio(&socket, type_and_flags & libc::SOCK_NONBLOCK != 0)?;
        let closes_on_exec = type_and_flags & libc::SOCK_CLOEXEC != 0;
        let flags = if closes_on_exec { OFlags::CLOEXEC } else { OFlags::empty() };
        let answer = call.context.listener.give_descriptor(call.id, &socket, flags)?;
        if is_udp {
            self.table.add_resolver(&socket)?;
        } else {
            self.table.add_copy(socket)?;
        }
        Ok(answer)
    }

    /// Performs the program's call of `connect`.
    pub(super) fn connect(
        &mut self,
        call: &SocketCall<'_>,
        descriptor: i32,
        address: &Address,
    ) -> Result<Answer> {
        let is_unrestricted = call.context.duties.ip_sockets == IpSockets::Unrestricted;
        if is_unrestricted && call.can_kernel_connect() && !address.is_unix() {
            return Ok(Answer::Proceed);
        }
        let socket = self.table.find(call, descriptor)?;
        let answer = if address.is_unix() {
            self.connect_unix(call, &socket, address)
        } else {
            self.connect_ip(call, &socket, address)
        }?;
        self.table.release(&socket);
        Ok(answer)
    }

    /// Performs the program's call of `listen`.
    pub(super) fn listen(
        &mut self,
        call: &SocketCall<'_>,
        descriptor: i32,
        backlog: i32,
    ) -> Result<Answer> {
        let socket = self.table.find(call, descriptor)?;
        let Socket::Copy(copy) = &socket else {
            // Off the host's network, or with all of it, a socket may listen wherever it likes.
            let is_supervised = call.context.duties.ip_sockets == IpSockets::Supervised;
            return if is_supervised { Err(Errno::PERM) } else { Ok(Answer::Proceed) };
        };
        if sockopt::socket_domain(copy)? == AddressFamily::UNIX {
            self.listen_unix(call, copy, backlog)?;
        } else {
            self.listen_ip(call, copy, backlog)?;
        }
        self.table.release(&socket);
        Ok(Answer::Return(0))
    }
}

/// Creates a socket pair, gives one end to the owner, and returns the end for the program.
/// A SEQPACKET pair keeps datagrams apart as UDP does, and cannot send to any other address.
fn create_resolver_socket(context: &Context<'_>) -> Result<OwnedFd> {
    let (programs_end, owners_end) =
        socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    context.ask(&KeeperRequest::Lookup, Some(owners_end.as_fd()))?;
    Ok(programs_end)
}
