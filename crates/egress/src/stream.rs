//! Helpers for sockets and byte streams.

use std::io;
use std::os::fd::OwnedFd;

use tokio::io::{
    AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader, ReadHalf,
    WriteHalf,
};
use tokio::net::{TcpStream, UnixStream};

/// How much is read at a time from the program, and from a server.
pub(crate) const UPLOAD_BYTES: usize = 64 * 1024;
pub(crate) const DOWNLOAD_BYTES: usize = 256 * 1024;

/// A connection, with or without TLS.
pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

pub(crate) type Reader<'a> = BufReader<ReadHalf<&'a mut dyn Stream>>;
pub(crate) type Writer<'a> = WriteHalf<&'a mut dyn Stream>;

pub(crate) fn halves(stream: &mut dyn Stream, buffer_bytes: usize) -> (Reader<'_>, Writer<'_>) {
    let (reader, writer) = tokio::io::split(stream);
    (BufReader::with_capacity(buffer_bytes, reader), writer)
}

/// Writes `bytes`, and leaves none of them in a buffer of TLS.
pub(crate) async fn send(to: &mut Writer<'_>, bytes: &[u8]) -> io::Result<()> {
    to.write_all(bytes).await?;
    to.flush().await
}

/// Copies to the end of the stream. Tokio's `copy` reads ahead, and drops what it holds if that
/// read fails.
pub(crate) async fn copy(from: &mut Reader<'_>, to: &mut Writer<'_>) -> io::Result<()> {
    loop {
        let bytes = from.fill_buf().await?;
        let length = bytes.len();
        if length == 0 {
            return Ok(());
        }
        send(to, bytes).await?;
        from.consume(length);
    }
}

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
