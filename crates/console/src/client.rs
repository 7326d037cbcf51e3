//! The agent's end of the socket.

use std::path::PathBuf;
use std::time::Duration;

use crate::code::Code;
use crate::error::Error;
use crate::protocol::{MAX_WAIT_SECS, Reply, Request};
use crate::socket::{self, IO_TIMEOUT, MAX_REPLY_BYTES};

pub struct Client {
    pub socket: PathBuf,
}

impl Client {
    /// Sends one request. The reply is parsed into its type, which drops any field that the
    /// protocol does not have.
    pub fn request(&self, request: &Request) -> Result<Reply, Error> {
        let connection = socket::connect(&self.socket)?;
        // A console that refuses this account may have sent its refusal and closed already.
        let _ = socket::send(&connection, request);
        let timeout = Duration::from_secs(MAX_WAIT_SECS) + IO_TIMEOUT;
        let reply: Result<Reply, Code> = socket::receive(&connection, MAX_REPLY_BYTES, timeout)?;
        reply.map_err(Error::Refused)
    }
}
