//! Ends the program's connection without losing what was written to it.

use std::io;
use std::time::Duration;

use rustix::net::sockopt::set_socket_linger;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::timeout;

/// A program that has sent nothing for this long is taken to have stopped sending.
const QUIET_TIME: Duration = Duration::from_millis(100);
const MAX_DISCARD_TIME: Duration = Duration::from_secs(2);
const MAX_DELIVERY_TIME: Duration = Duration::from_secs(30);
const DISCARD_BUFFER_BYTES: usize = 64 * 1024;

/// Closes with a TCP reset, so that the program cannot take a failure for the end of a response.
pub(crate) fn reset(stream: TcpStream) {
    // If the option cannot be set, the connection is closed in the ordinary way.
    let _ = set_socket_linger(&stream, Some(Duration::ZERO));
}

/// Waits until the connection can be closed or reset without a loss.
///
/// Closing while the program still sends causes a reset too. A reset drops what the kernel has not
/// sent yet, and most programs give up on a failed write without reading the answer.
pub(crate) async fn settle(stream: &mut TcpStream) {
    // Whatever the outcome, all that is left to do is to close.
    let _ = timeout(MAX_DISCARD_TIME, discard_until_quiet(stream)).await;
    let _ = timeout(MAX_DELIVERY_TIME, wait_until_sent(stream)).await;
}

async fn discard_until_quiet(stream: &mut TcpStream) {
    let mut buffer = vec![0; DISCARD_BUFFER_BYTES];
    while let Ok(Ok(1..)) = timeout(QUIET_TIME, stream.read(&mut buffer)).await {}
}

#[cfg(target_os = "linux")]
async fn wait_until_sent(stream: &TcpStream) -> io::Result<()> {
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    // With this option, a socket is writable only while it holds no unsent byte.
    socket2::SockRef::from(stream).set_tcp_notsent_lowat(1)?;
    let check =
        || match poll(&mut [PollFd::new(stream, PollFlags::OUT)], Some(&Timespec::default()))? {
            0 => Err(io::ErrorKind::WouldBlock.into()),
            _ => Ok(()),
        };
    stream.async_io(tokio::io::Interest::WRITABLE, check).await
}

/// Only Linux tells safe code how much is unsent, so here this waits for room to write.
#[cfg(not(target_os = "linux"))]
async fn wait_until_sent(stream: &TcpStream) -> io::Result<()> {
    stream.writable().await
}
