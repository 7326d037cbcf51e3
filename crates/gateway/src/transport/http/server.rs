//! What the connections of one HTTP gateway share.

use std::rc::Rc;

use super::gate::Gate;
use super::sessions::Sessions;
use crate::error::Error;
use crate::gateway::Gateway;

pub(super) struct Server {
    pub(super) gateway: Rc<Gateway>,
    pub(super) gate: Gate,
    pub(super) sessions: Sessions,
}

impl Server {
    /// Without a token, an extension that can reach the port could use all the others.
    pub(super) fn check_no_extension_can_call(&self) -> Result<(), Error> {
        match &self.gateway.extensions.catalog().reaches_local_ports {
            Some(name) if !self.gate.needs_token() => Err(Error::Reachable(name.clone())),
            _ => Ok(()),
        }
    }
}
