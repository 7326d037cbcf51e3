//! Reads lines from, and writes batches to, a pipe, a socket or a stream in memory.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;

use stockade_launch::widen_pipe;
use stockade_mcp::framing::Lines;
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};
use tokio::net::unix::pipe::{Receiver, Sender};

use tokio::task::coop::consume_budget;

use super::outbox::Outbox;

/// A wide pipe saves a large message many wake-ups. A pipe is widened only once more than this
/// passes at a time, because all of a user's pipes share one allowance.
const USUAL_PIPE_BYTES: usize = 64 * 1024;
const WIDE_PIPE_BYTES: usize = 1 << 20;

/// Each turn ends in a write and a wake-up, so fewer lines would cost more than they save.
const LINES_PER_TURN: usize = 32;

enum Stream<P> {
    Pipe { pipe: P, is_wide: bool },
    Memory(DuplexStream),
}

pub(crate) struct Reader {
    stream: Stream<Receiver>,
    pub(crate) lines: Lines,
    lines_in_a_row: usize,
}

impl Reader {
    /// `limit` is the size past which a line is dropped.
    pub(crate) fn of_pipe(descriptor: OwnedFd, limit: usize) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&descriptor, true)?;
        let pipe = Receiver::from_owned_fd_unchecked(descriptor)?;
        Ok(Self {
            stream: Stream::Pipe { pipe, is_wide: false },
            lines: Lines::new(limit),
            lines_in_a_row: 0,
        })
    }

    /// Both ends of a stream in memory.
    pub(crate) fn in_memory(limit: usize) -> (Self, Writer) {
        let (read_end, write_end) = tokio::io::duplex(WIDE_PIPE_BYTES);
        let reader =
            Self { stream: Stream::Memory(read_end), lines: Lines::new(limit), lines_in_a_row: 0 };
        (reader, Writer { stream: Stream::Memory(write_end) })
    }

    /// Call this after each line. Now and then it lets what the lines have caused be written, so
    /// that the other party works on that while the gateway goes on with the rest.
    pub(crate) async fn pace(&mut self) {
        self.lines_in_a_row += 1;
        if self.lines_in_a_row == LINES_PER_TURN {
            self.lines_in_a_row = 0;
            tokio::task::yield_now().await;
        }
    }

    /// Reads more into `lines`. Returns false at the end of input, with the last lines in `lines`.
    pub(crate) async fn fill(&mut self) -> bool {
        // A party that never stops sending must leave the thread to the others.
        consume_budget().await;
        self.lines_in_a_row = 0;
        let input = self.lines.input();
        let read = match &mut self.stream {
            Stream::Memory(stream) => stream.read_buf(input).await,
            Stream::Pipe { pipe, is_wide } => {
                let read = read_all_there_is(pipe, input).await;
                if input.len() > USUAL_PIPE_BYTES && !*is_wide {
                    widen_pipe(pipe, WIDE_PIPE_BYTES);
                    *is_wide = true;
                }
                read
            }
        };
        let is_open = matches!(read, Ok(1..));
        if !is_open {
            self.lines.finish();
        }
        is_open
    }
}

/// A read that leaves room in the buffer has emptied the pipe. Noting that saves the further read
/// that would find it empty.
async fn read_all_there_is(pipe: &Receiver, input: &mut Vec<u8>) -> io::Result<usize> {
    loop {
        pipe.readable().await?;
        let room = input.capacity() - input.len();
        match pipe.try_read_buf(input) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {}
            Ok(length) if length > 0 && length < room => {
                let _ = pipe.try_io(|| Err::<(), _>(ErrorKind::WouldBlock.into()));
                return Ok(length);
            }
            read => return read,
        }
    }
}

pub(crate) struct Writer {
    stream: Stream<Sender>,
}

impl Writer {
    pub(crate) fn of_pipe(descriptor: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&descriptor, true)?;
        let pipe = Sender::from_owned_fd_unchecked(descriptor)?;
        Ok(Self { stream: Stream::Pipe { pipe, is_wide: false } })
    }

    /// Writes all that is ever queued. Returns once the other end has been closed.
    pub(crate) async fn drain(mut self, outbox: &Outbox) {
        let mut batch = Vec::new();
        loop {
            outbox.next_batch(&mut batch).await;
            if self.write_all(&batch).await.is_err() {
                return;
            }
        }
    }

    pub(crate) async fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        match &mut self.stream {
            Stream::Memory(stream) => stream.write_all(bytes).await,
            Stream::Pipe { pipe, is_wide } => {
                if bytes.len() > USUAL_PIPE_BYTES && !*is_wide {
                    widen_pipe(&pipe, WIDE_PIPE_BYTES);
                    *is_wide = true;
                }
                pipe.write_all(bytes).await
            }
        }
    }
}
