//! Keeps a failed write from hiding what the peer sent before it closed.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// The limit on waiting for the rest to be read.
const MAX_DELAY: Duration = Duration::from_secs(10);

/// A socket, or a TLS session, that shows a write error only once all that arrived has been read.
///
/// A server that refuses an upload sends its answer and closes, which makes the next write fail.
/// Until the answer has been read, what is written is dropped.
pub(crate) struct LateErrors<S> {
    socket: S,
    failed_write: Option<(ErrorKind, Instant)>,
    is_all_read: bool,
}

impl<S> LateErrors<S> {
    pub(crate) fn new(socket: S) -> Self {
        Self { socket, failed_write: None, is_all_read: false }
    }

    fn delay(&mut self, error: io::Error) -> io::Result<()> {
        let (_, since) = self.failed_write.get_or_insert((error.kind(), Instant::now()));
        if self.is_all_read || since.elapsed() > MAX_DELAY { Err(error) } else { Ok(()) }
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for LateErrors<S> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let room = buffer.remaining();
        let result = ready!(Pin::new(&mut self.socket).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.is_all_read = true;
            // The kernel reports a reset only once, so after the write it looks like a clean end.
            if let Some((kind, _)) = self.failed_write
                && kind != ErrorKind::BrokenPipe
            {
                return Poll::Ready(Err(kind.into()));
            }
        }
        Poll::Ready(result)
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for LateErrors<S> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        match ready!(Pin::new(&mut self.socket).poll_write(context, bytes)) {
            Ok(length) => Poll::Ready(Ok(length)),
            Err(error) => Poll::Ready(self.delay(error).map(|()| bytes.len())),
        }
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = ready!(Pin::new(&mut self.socket).poll_flush(context));
        Poll::Ready(flushed.or_else(|error| self.delay(error)))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        // This fails only on a connection that has ended, which reading will show.
        let _ = ready!(Pin::new(&mut self.socket).poll_shutdown(context));
        Poll::Ready(Ok(()))
    }
}
