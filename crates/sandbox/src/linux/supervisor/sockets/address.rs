//! The keeper's copy of a socket address.

use std::io;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, BorrowedFd};

use rustix::io::{Errno, Result};

use crate::syscall::checked;

/// The bytes of a `sockaddr` of any family.
#[derive(Clone)]
pub(in crate::linux::supervisor) struct Address(pub(in crate::linux::supervisor) Vec<u8>);

/// The name of a Unix socket.
pub(super) enum UnixName<'a> {
    Path(&'a [u8]),
    Abstract(&'a [u8]),
}

impl Address {
    pub(in crate::linux::supervisor) const MAX_BYTES: usize = size_of::<libc::sockaddr_storage>();

    pub(super) fn of_path(path: &str) -> Self {
        Self([&(libc::AF_UNIX as u16).to_ne_bytes(), path.as_bytes()].concat())
    }

    pub(super) fn of_ip(address: SocketAddr) -> Self {
        let port = address.port().to_be_bytes();
        Self(match address {
            SocketAddr::V4(address) => {
                let family = (libc::AF_INET as u16).to_ne_bytes();
                [&family[..], &port, &address.ip().octets(), &[0; 8]].concat()
            }
            SocketAddr::V6(address) => {
                let family = (libc::AF_INET6 as u16).to_ne_bytes();
                [&family[..], &port, &[0; 4], &address.ip().octets(), &[0; 4]].concat()
            }
        })
    }

    pub(super) fn is_unix(&self) -> bool {
        self.family() == Some(libc::AF_UNIX)
    }

    pub(super) fn unix_name(&self) -> Option<UnixName<'_>> {
        match self.0.get(2..).filter(|_| self.is_unix())? {
            [] => None,
            [0, name @ ..] => Some(UnixName::Abstract(name)),
            path => path.split(|byte| *byte == 0).next().map(UnixName::Path),
        }
    }

    /// Parses a `sockaddr_in` or a `sockaddr_in6`.
    pub(super) fn ip(&self) -> Option<SocketAddr> {
        let (port, rest) = self.0.get(2..)?.split_first_chunk::<2>()?;
        let port = u16::from_be_bytes(*port);
        match self.family()? {
            libc::AF_INET => Some(SocketAddr::from((*rest.first_chunk::<4>()?, port))),
            libc::AF_INET6 => {
                let (_flow_info, rest) = rest.split_first_chunk::<4>()?;
                Some(SocketAddr::from((*rest.first_chunk::<16>()?, port)))
            }
            _ => None,
        }
    }

    /// Connects a socket to this address. The call blocks if the socket does.
    pub(super) fn connect(&self, socket: BorrowedFd<'_>) -> Result<()> {
        let length = self.0.len() as libc::socklen_t;
        // SAFETY: the kernel reads `length` bytes of the address, whatever they hold.
        let result = unsafe { libc::connect(socket.as_raw_fd(), self.0.as_ptr().cast(), length) };
        let to_errno = |error: io::Error| Errno::from_io_error(&error).unwrap_or(Errno::IO);
        checked(result).map(drop).map_err(to_errno)
    }

    fn family(&self) -> Option<i32> {
        Some(u16::from_ne_bytes(*self.0.first_chunk()?).into())
    }
}
