//! Why an HTTP message could not be passed on.

use std::io::{self, ErrorKind};

use crate::failure::Malformed;

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Http2(#[from] h2::Error),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("a key cannot be masked in a compressed message")]
    Compressed,
}

impl Error {
    pub(super) fn end_of_stream() -> Self {
        Self::Io(ErrorKind::UnexpectedEof.into())
    }

    /// Whether the sender has closed its side. That includes a close without TLS's `close_notify`,
    /// which many programs leave out. HTTP's own framing still shows a message that was cut short.
    pub(super) fn is_end_of_stream(&self) -> bool {
        matches!(self, Self::Io(error) if error.kind() == ErrorKind::UnexpectedEof)
    }
}
