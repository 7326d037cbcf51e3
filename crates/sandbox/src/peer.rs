//! Asks the kernel which process is at the other end of a Unix socket.

use std::io;
use std::os::unix::net::UnixStream;

/// The ids of the process at the other end of a Unix socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PeerCredentials {
    pub uid: u32,
    pub gid: u32,
    /// The process id, or 0 for a process in another PID namespace.
    pub pid: u32,
}

impl PeerCredentials {
    #[cfg(target_os = "linux")]
    pub fn of(socket: &UnixStream) -> io::Result<Self> {
        use std::os::fd::AsRawFd;

        // `rustix` wraps this option too, but cannot return a process id of 0.
        let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
        let mut length = size_of_val(&peer) as libc::socklen_t;
        // SAFETY: the kernel writes at most `length` bytes, and any bytes are a valid `ucred`.
        crate::syscall::checked(unsafe {
            libc::getsockopt(
                socket.as_raw_fd(),
                libc::SOL_SOCKET,
                libc::SO_PEERCRED,
                (&raw mut peer).cast(),
                &mut length,
            )
        })?;
        Ok(Self { uid: peer.uid, gid: peer.gid, pid: peer.pid.unsigned_abs() })
    }

    /// Always fails. Only the console needs credentials, and the console does not run on macOS.
    #[cfg(target_os = "macos")]
    pub fn of(_socket: &UnixStream) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
