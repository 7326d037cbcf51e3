//! One output stream of an oracle. The stream is read to its end so that the oracle never blocks,
//! but only the first bytes are kept.

use std::io::{self, ErrorKind, PipeReader, Read};
use std::os::fd::OwnedFd;

pub(super) struct Output {
    /// The pipe, from [`Self::open_pipe`] until the end of the stream.
    pipe: Option<PipeReader>,
    max_kept_bytes: usize,
    pub(super) kept: Vec<u8>,
    pub(super) total_bytes: u64,
}

impl Output {
    pub(super) fn new(max_kept_bytes: usize) -> Self {
        Self { pipe: None, max_kept_bytes, kept: Vec::new(), total_bytes: 0 }
    }

    /// Creates the pipe, and returns the end that the oracle writes to.
    pub(super) fn open_pipe(&mut self) -> io::Result<OwnedFd> {
        let (reader, writer) = io::pipe()?;
        self.pipe = Some(reader);
        Ok(writer.into())
    }

    pub(super) fn pipe(&self) -> Option<&PipeReader> {
        self.pipe.as_ref()
    }

    /// Reads once, and closes the pipe at the end of the stream or on an error.
    pub(super) fn read(&mut self, buffer: &mut [u8]) {
        let Some(pipe) = &mut self.pipe else { return };
        match pipe.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => self.pipe = None,
            Ok(length) => {
                let room = self.max_kept_bytes - self.kept.len();
                self.kept.extend(&buffer[..length.min(room)]);
                self.total_bytes += length as u64;
            }
        }
    }
}
