//! Reads an addon's standard error into its log.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::sync::{Mutex, PoisonError};

use rustix::event::{PollFd, PollFlags, poll};

use super::log::Log;
use super::transcript::Source;

/// As much as a pipe usually holds, so that one read catches up with the addon.
const READ_BYTES: u64 = 64 * 1024;
/// Output that has no line end is logged once this much has gathered.
const MAX_UNLOGGED_BYTES: usize = 64 * 1024;

/// The addon's thread reads all along. The gateway's thread also reads when a call has failed, so
/// that what the addon printed before its answer is in the log by then.
pub(crate) struct Stderr {
    pipe: PipeReader,
    /// Whoever reads holds this lock, which keeps the lines in their order.
    unlogged: Mutex<Vec<u8>>,
    log: Log,
}

impl Stderr {
    pub(super) fn new(pipe: PipeReader, log: Log) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&pipe, true)?;
        Ok(Self { pipe, unlogged: Mutex::default(), log })
    }

    /// Blocks until the pipe has closed.
    pub(super) fn log_to_end(&self) {
        while self.log_waiting() {
            // An interrupted wait only leads to another read.
            let _ = poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], None);
        }
    }

    /// Logs what the pipe holds now, and returns whether more may come.
    pub(super) fn log_waiting(&self) -> bool {
        let mut unlogged = self.unlogged.lock().unwrap_or_else(PoisonError::into_inner);
        let is_open = match (&self.pipe).take(READ_BYTES).read_to_end(&mut unlogged) {
            Ok(length) => length as u64 == READ_BYTES,
            Err(error) => error.kind() == ErrorKind::WouldBlock,
        };
        let complete = complete_length(&unlogged);
        let loggable = if !is_open || unlogged.len() - complete > MAX_UNLOGGED_BYTES {
            unlogged.len()
        } else {
            complete
        };
        self.log.write(Source::Stderr, unlogged.drain(..loggable).as_slice());
        is_open
    }
}

/// The length of the whole lines before any unfinished PEM block. A key is masked only when whole.
fn complete_length(output: &[u8]) -> usize {
    let last = |needle: &[u8]| output.windows(needle.len()).rposition(|window| window == needle);
    let before_open_block = match (last(b"-----BEGIN"), last(b"-----END")) {
        (Some(begin), Some(end)) if end < begin => &output[..begin],
        (Some(begin), None) => &output[..begin],
        _ => output,
    };
    before_open_block.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1)
}
