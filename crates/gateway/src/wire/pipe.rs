//! Lines in and batches out, on a non-blocking pipe or socket.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use stockade_mcp::framing::Lines;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::unix::pipe::{Receiver, Sender};

use crate::outbox::Outbox;

const USUAL_PIPE_BYTES: usize = 64 * 1024;
const LARGEST_PIPE_BYTES: usize = 1 << 20;

pub(crate) struct Reader {
    pipe: Receiver,
    pub(crate) lines: Lines,
    widened: bool,
}

impl Reader {
    pub(crate) fn new(descriptor: OwnedFd, limit: usize) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&descriptor, true)?;
        let pipe = Receiver::from_owned_fd_unchecked(descriptor)?;
        Ok(Self { pipe, lines: Lines::new(limit), widened: false })
    }

    /// Reads more into `lines`. False at the end of input, after which they hold the last ones.
    pub(crate) async fn fill(&mut self) -> bool {
        let input = self.lines.input();
        let is_open = matches!(self.pipe.read_buf(input).await, Ok(1..));
        widen_for(input.len(), &self.pipe, &mut self.widened);
        if !is_open {
            self.lines.finish();
        }
        is_open
    }
}

pub(crate) struct Writer {
    pipe: Sender,
    widened: bool,
}

impl Writer {
    pub(crate) fn new(descriptor: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&descriptor, true)?;
        Ok(Self { pipe: Sender::from_owned_fd_unchecked(descriptor)?, widened: false })
    }

    /// Writes all that is ever queued. Returns once the peer has closed its end.
    pub(crate) async fn drain(mut self, outbox: &Outbox) {
        let mut batch = Vec::new();
        loop {
            outbox.next_batch(&mut batch).await;
            widen_for(batch.len(), &self.pipe, &mut self.widened);
            if self.pipe.write_all(&batch).await.is_err() {
                return;
            }
        }
    }
}

/// A wide pipe saves a large message many wake-ups. It is asked for only once one passes,
/// because all of a user's pipes share one allowance.
fn widen_for(bytes: usize, pipe: impl AsFd, widened: &mut bool) {
    if bytes > USUAL_PIPE_BYTES && !std::mem::replace(widened, true) {
        stockade_launch::widen_pipe(pipe, LARGEST_PIPE_BYTES);
    }
}
