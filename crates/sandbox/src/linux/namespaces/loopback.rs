//! The tree's own network, which has only a loopback.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, TcpListener, UdpSocket};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};

use rustix::net::{AddressFamily, SocketFlags, SocketType, socket_with};

use crate::Spec;
use crate::syscall::checked;

pub(in crate::linux) const DNS_PORT: u16 = 53;

/// A second address for the loopback. With only 127.0.0.1, the C library concludes that the
/// machine has no IPv4, and resolves no name for a program that asks for usable addresses.
const SECOND_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 1, 1);

/// The sockets through which the owner serves the tree on the tree's own loopback.
pub(in crate::linux) struct LoopbackServices {
    relay: TcpListener,
    resolver: UdpSocket,
    pub(in crate::linux) resolver_address: SocketAddr,
}

impl LoopbackServices {
    pub(super) fn open_if_needed(spec: &Spec) -> io::Result<Option<Self>> {
        if !spec.needs_channel() {
            return Ok(None);
        }
        // `bwrap` leaves no capability for a port as low as 53. The keeper then connects the
        // program's DNS sockets to the other port.
        let resolver = UdpSocket::bind((Ipv4Addr::LOCALHOST, DNS_PORT))
            .or_else(|_| UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)))?;
        Ok(Some(Self {
            relay: TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?,
            resolver_address: resolver.local_addr()?,
            resolver,
        }))
    }

    /// Returns the sockets in the order in which [`crate::OwnLoopback`] takes them.
    pub(in crate::linux) fn descriptors(&self) -> [BorrowedFd<'_>; 2] {
        [self.relay.as_fd(), self.resolver.as_fd()]
    }
}

/// Moves this process to a new network namespace, and brings its loopback up.
pub(super) fn enter_new_network() -> io::Result<()> {
    // SAFETY: the call takes no pointer, and changes only this process's network.
    checked(unsafe { libc::unshare(libc::CLONE_NEWNET) })?;
    let socket = socket_with(AddressFamily::INET, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;

    let mut request = interface_request("lo");
    request.ifr_ifru.ifru_flags = (libc::IFF_UP | libc::IFF_LOOPBACK) as libc::c_short;
    // SAFETY: this request reads one `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) })?;

    let mut request = interface_request("lo:1");
    request.ifr_ifru.ifru_addr = to_sockaddr(SocketAddrV4::new(SECOND_ADDRESS, 0));
    // SAFETY: this request reads one `ifreq`.
    checked(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFADDR as _, &request) })?;
    Ok(())
}

fn interface_request(name: &str) -> libc::ifreq {
    // SAFETY: the structure holds only integers and a pointer, for which zero is valid.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    for (cell, byte) in request.ifr_name.iter_mut().zip(name.bytes()) {
        *cell = byte as libc::c_char;
    }
    request
}

fn to_sockaddr(address: SocketAddrV4) -> libc::sockaddr {
    let mut sa_data = [0; 14];
    let bytes = address.port().to_be_bytes().into_iter().chain(address.ip().octets());
    for (cell, byte) in sa_data.iter_mut().zip(bytes) {
        *cell = byte as libc::c_char;
    }
    libc::sockaddr { sa_family: libc::AF_INET as libc::sa_family_t, sa_data }
}
