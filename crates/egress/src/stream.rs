//! Helpers for sockets and byte streams.

use std::io;
use std::os::fd::OwnedFd;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};
use tokio::net::{TcpStream, UnixStream};

/// A connection, with or without TLS.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Registers a Unix socket of any type with Tokio. Use the result only to wait for readiness,
/// since the socket may not be a stream.
pub(crate) fn register_for_readiness(socket: OwnedFd) -> io::Result<UnixStream> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    UnixStream::from_std(socket.into())
}

/// Reads an HTTP head up to its empty line, or up to `max_bytes`. The head is read byte by byte,
/// so that the bytes after the head stay in the socket.
pub(crate) async fn read_head(stream: &mut TcpStream, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") && head.len() < max_bytes {
        head.push(stream.read_u8().await?);
    }
    Ok(head)
}
