//! The program's end of a connection.

use std::io::{self, Cursor};

use tokio::io::{AsyncReadExt, join};
use tokio::net::TcpStream;

use crate::opening::Opening;
use crate::stream::Stream;

const READ_BYTES: usize = 4096;

pub(crate) struct Client {
    pub(crate) stream: TcpStream,
    /// The bytes that the program has sent and the relay has not passed on yet.
    pub(crate) unsent: Vec<u8>,
}

impl Client {
    pub(crate) fn new(stream: TcpStream) -> Self {
        Self { stream, unsent: Vec::new() }
    }

    /// Reads until the protocol is known. A cancelled call loses no bytes.
    pub(crate) async fn read_opening(&mut self) -> io::Result<Opening> {
        loop {
            if let Some(opening) = Opening::of(&self.unsent) {
                return Ok(opening);
            }
            if self.read_more().await? == 0 {
                // The stream ended before a whole line or hello, so the bytes are not a request.
                return Ok(Opening::Other);
            }
        }
    }

    /// Adds to the unsent bytes, and returns how many were added: 0 at the end of the stream.
    pub(crate) async fn read_more(&mut self) -> io::Result<usize> {
        self.unsent.reserve(READ_BYTES);
        self.stream.read_buf(&mut self.unsent).await
    }

    pub(crate) fn starts_with_text(&self) -> bool {
        self.unsent.trim_ascii_start().first().is_some_and(u8::is_ascii_graphic)
    }

    /// A stream that yields the unsent bytes first.
    pub(crate) fn as_stream(&mut self) -> impl Stream {
        let unsent = Cursor::new(std::mem::take(&mut self.unsent));
        let (reader, writer) = self.stream.split();
        join(unsent.chain(reader), writer)
    }
}
