//! The agent's end of the socket.

use std::path::PathBuf;
use std::time::Duration;

use crate::protocol::{LONGEST_WAIT_SECS, Reply, Request};
use crate::socket::{self, LARGEST_REPLY, PATIENCE};
use crate::{Code, Error};

pub struct Client {
    pub socket: PathBuf,
}

impl Client {
    /// The reply is read into its type, so any field that the protocol lacks is dropped.
    pub fn request(&self, request: &Request) -> Result<Reply, Error> {
        let connection = socket::connect(&self.socket)?;
        // A console that refuses this account may have closed already, with its refusal sent.
        let _ = socket::send(&connection, request);
        let patience = Duration::from_secs(LONGEST_WAIT_SECS) + PATIENCE;
        Ok(socket::receive::<Result<Reply, Code>>(&connection, LARGEST_REPLY, patience)??)
    }
}
