//! Connecting and listening with TCP and UDP sockets.

use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use rustix::fs::fstat;
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, SocketType, getsockname, sockopt};

use super::forward::is_port_in_use;
use super::table::Socket;
use super::{Address, SocketCall, Sockets, background};
use crate::linux::duties::IpSockets;
use crate::linux::namespaces::DNS_PORT;
use crate::linux::procfs;
use crate::linux::supervisor::listener::Answer;
use crate::syscall::checked;
use crate::{KeeperRequest, Network, SocketDenial};

/// From here up, a port is usually one that the kernel chose, and so is no use to grant.
const FIRST_EPHEMERAL_PORT: u16 = 32768;
/// The keeper never learns that a socket was closed, so beyond this number it forgets the oldest.
const MAX_LISTENERS_ON_PORT: usize = 64;

impl Sockets {
    /// Connects to an address that is not a Unix socket's.
    pub(super) fn connect_ip(
        &self,
        call: &SocketCall<'_>,
        socket: &Socket,
        address: &Address,
    ) -> Result<Answer> {
        match (call.context.duties.ip_sockets, socket, address.ip()) {
            (_, Socket::Resolver, Some(target)) if target.port() == DNS_PORT => {
                Ok(Answer::Return(0))
            }
            // Before Linux 5.19, a signal makes the caller repeat a call that was performed.
            (_, Socket::Released, _) => Ok(Answer::Return(0)),
            (IpSockets::Unrestricted, Socket::Copy(copy), Some(target)) => {
                // The resolver connects UDP sockets to addresses only to sort them.
                if sockopt::socket_type(copy) == Ok(SocketType::STREAM) {
                    call.context.tell(&KeeperRequest::Connecting(target));
                }
                connect_directly(call, socket, address)
            }
            (IpSockets::Unrestricted, ..) | (IpSockets::OwnLoopback, _, None) => {
                connect_directly(call, socket, address)
            }
            (IpSockets::OwnLoopback, _, Some(target)) => {
                self.connect_from_own_loopback(call, socket, address, target)
            }
            (IpSockets::Supervised, Socket::Copy(copy), Some(target)) => {
                if self.is_own_listener(call, target) {
                    let address = address.clone();
                    return background::perform(call, copy, move |copy| {
                        address.connect(copy.as_fd())
                    });
                }
                ask_owner_to_connect(call, socket, target)
            }
            (_, _, Some(_)) => Err(Errno::ACCESS),
            (_, _, None) => Err(Errno::AFNOSUPPORT),
        }
    }

    fn connect_from_own_loopback(
        &self,
        call: &SocketCall<'_>,
        socket: &Socket,
        address: &Address,
        target: SocketAddr,
    ) -> Result<Answer> {
        let Some(services) = call.context.inside.and_then(|inside| inside.services.as_ref()) else {
            return connect_directly(call, socket, address);
        };
        let is_tcp = match socket {
            Socket::Copy(copy) => sockopt::socket_type(copy)? == SocketType::STREAM,
            // Where the keeper cannot copy sockets, it has created every TCP socket to be relayed.
            _ => false,
        };
        if let Socket::Copy(copy) = socket
            && !is_tcp
            && target.port() == DNS_PORT
        {
            // The owner stands in for whichever name server the program asks.
            let resolver = Address::of_ip(services.resolver_address);
            return background::perform(call, copy, move |copy| resolver.connect(copy.as_fd()));
        }
        if !is_tcp || self.is_own_listener(call, target) {
            return connect_directly(call, socket, address);
        }
        match ask_owner_to_connect(call, socket, target) {
            // A program that waits for its own child's port expects this error.
            Err(Errno::ACCESS) if is_loopback(target.ip()) => Err(Errno::CONNREFUSED),
            result => result,
        }
    }

    /// Returns whether a connection would reach one of the tree's own sockets, and no other.
    fn is_own_listener(&self, call: &SocketCall<'_>, target: SocketAddr) -> bool {
        let Some(own_inodes) = self.own_listeners.get(&target.port()) else { return false };
        if !is_loopback(target.ip()) {
            return false;
        }
        if call.context.duties.layout.own_network {
            return is_port_in_use(target.port());
        }
        // One of the host's servers can listen on the same port, at another address.
        let inodes = procfs::listener_inodes(target.port());
        !inodes.is_empty() && inodes.iter().all(|inode| own_inodes.contains(inode))
    }

    pub(super) fn listen_ip(
        &mut self,
        call: &SocketCall<'_>,
        socket: &OwnedFd,
        backlog: i32,
    ) -> Result<()> {
        let context = call.context;
        // The port is 0 for a socket that is not bound yet.
        let port = local_port(socket)?;
        let is_granted = context.confinement.listen_ports.contains(&port);
        match context.duties.ip_sockets {
            IpSockets::Unrestricted => return rustix::net::listen(socket, backlog),
            IpSockets::Supervised if is_granted => listen_on_loopback_only(socket, port, backlog)?,
            IpSockets::Supervised | IpSockets::Refused => {
                let named_port = if port < FIRST_EPHEMERAL_PORT { port } else { 0 };
                context.report_socket(SocketDenial::Listen(named_port));
                return Err(Errno::PERM);
            }
            IpSockets::OwnLoopback => {
                if let Some(inside) = context.inside
                    && is_granted
                {
                    self.forwarded_ports.open(port, &inside.host)?;
                } else if (1..FIRST_EPHEMERAL_PORT).contains(&port) {
                    context.report_socket(SocketDenial::ListenPrivately(port));
                }
                rustix::net::listen(socket, backlog)?;
            }
        }
        let own_inodes = self.own_listeners.entry(local_port(socket)?).or_default();
        own_inodes.truncate(MAX_LISTENERS_ON_PORT - 1);
        own_inodes.push_front(fstat(socket)?.st_ino);
        Ok(())
    }
}

/// Connects a socket that can reach nothing forbidden by IP.
fn connect_directly(call: &SocketCall<'_>, socket: &Socket, address: &Address) -> Result<Answer> {
    if call.can_kernel_connect() {
        return Ok(Answer::Proceed);
    }
    let Socket::Copy(copy) = socket else { return Err(Errno::ACCESS) };
    let address = address.clone();
    background::perform(call, copy, move |copy| address.connect(copy.as_fd()))
}

fn ask_owner_to_connect(
    call: &SocketCall<'_>,
    socket: &Socket,
    target: SocketAddr,
) -> Result<Answer> {
    let Socket::Copy(copy) = socket else { return Err(Errno::ACCESS) };
    if sockopt::socket_domain(copy)? == AddressFamily::UNIX {
        return Err(Errno::INVAL);
    }
    // A program may call `connect` again to learn whether the connection has been made.
    if matches!(rustix::net::getpeername(copy), Ok(Some(_))) {
        return Ok(Answer::Return(0));
    }
    if call.context.confinement.network != Network::Relayed {
        // The program has no network, so the owner only learns the address.
        let _ = call.context.ask(&KeeperRequest::Connect(target), None);
        return Err(Errno::ACCESS);
    }
    call.context.ask(&KeeperRequest::Connect(target), Some(copy.as_fd()))?;
    Ok(Answer::Return(0))
}

/// Has a socket on the host's network listen, for connections from this machine alone.
fn listen_on_loopback_only(socket: &OwnedFd, port: u16, backlog: i32) -> Result<()> {
    let (level, option, device) = (libc::SOL_SOCKET, libc::SO_BINDTODEVICE, c"lo");
    let length = device.count_bytes() as libc::socklen_t;
    if !sockopt::socket_acceptconn(socket)? {
        // SAFETY: the call reads `length` bytes of the device's name.
        checked(unsafe {
            libc::setsockopt(socket.as_raw_fd(), level, option, device.as_ptr().cast(), length)
        })
        .map_err(|_| Errno::PERM)?;
    }
    rustix::net::listen(socket, backlog)?;
    // A socket that only seemed bound, as one does after a failed connection, has a new port now.
    if local_port(socket)? != port {
        let _ = rustix::net::shutdown(socket, rustix::net::Shutdown::Both);
        return Err(Errno::PERM);
    }
    Ok(())
}

fn local_port(socket: &OwnedFd) -> Result<u16> {
    Ok(SocketAddr::try_from(getsockname(socket)?).map_err(|_| Errno::OPNOTSUPP)?.port())
}

/// The kernel takes the unspecified address to mean this machine.
fn is_loopback(address: IpAddr) -> bool {
    let address = address.to_canonical();
    address.is_loopback() || address.is_unspecified()
}
