//! Who is at the other end of a Unix socket, by the kernel's word.

use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use crate::{PeerCredentials, checked};

impl PeerCredentials {
    pub fn of(socket: &UnixStream) -> io::Result<Self> {
        let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
        let mut length = size_of_val(&peer) as libc::socklen_t;
        let (level, name) = (libc::SOL_SOCKET, libc::SO_PEERCRED);
        // SAFETY: the kernel writes at most `length` bytes, and any bytes are a valid `ucred`.
        checked(unsafe {
            libc::getsockopt(socket.as_raw_fd(), level, name, (&raw mut peer).cast(), &mut length)
        })?;
        Ok(Self { uid: peer.uid, gid: peer.gid, pid: peer.pid.unsigned_abs() })
    }
}
