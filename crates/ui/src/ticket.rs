//! What the browser is started with, in place of the token.
//!
//! Any local user can read a command line. So the browser gets a ticket, which the page exchanges
//! for the token: once, soon, and only over a connection of this user.

use std::cell::Cell;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use hyper::HeaderMap;
use stockade_ops::gateway::Gate;

use crate::peer;

/// Long enough for a browser's first start on a slow machine.
const LIFETIME: Duration = Duration::from_secs(120);

pub(crate) struct Ticket {
    /// Admits the ticket as a bearer token.
    gate: Gate,
    made: Instant,
    /// `None` once the ticket has been used.
    token: Cell<Option<String>>,
}

impl Ticket {
    pub(crate) fn new(ticket: &str, token: String) -> Self {
        let gate = Gate::new(Some(ticket), std::net::Ipv4Addr::LOCALHOST.into(), Vec::new());
        Self { gate, made: Instant::now(), token: Cell::new(Some(token)) }
    }

    /// Returns the token, if this request from `peer` to `server` may have it.
    pub(crate) fn redeem(
        &self,
        headers: &HeaderMap,
        peer: SocketAddr,
        server: SocketAddr,
    ) -> Option<String> {
        let is_valid = self.gate.has_token(headers) && self.made.elapsed() < LIFETIME;
        if is_valid && peer::may_be_this_user(peer, server) { self.token.take() } else { None }
    }
}
