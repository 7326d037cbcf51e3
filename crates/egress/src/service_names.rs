//! Names of the form `_service._protocol.HOST`, which say where a host offers a service.

use std::cell::RefCell;
use std::collections::HashSet;

use crate::failure::Failure;

const PROTOCOLS: &[&str] = &["_tcp", "_udp", "_tls", "_sctp"];
/// The program chooses the first label, so with no limit it could send data in the lookups.
pub(crate) const MAX_SERVICES: usize = 64;

/// Returns the host, if `name` is the name of a service.
pub(crate) fn host_of(name: &str) -> Option<&str> {
    let (service, rest) = name.split_once('.')?;
    let (protocol, host) = rest.split_once('.')?;
    (service.starts_with('_') && PROTOCOLS.contains(&protocol)).then_some(host)
}

/// The names of services that were looked up only because their hosts are granted.
#[derive(Default)]
pub(crate) struct ServiceNames(RefCell<HashSet<String>>);

impl ServiceNames {
    pub(crate) fn admit(&self, name: &str) -> Result<(), Failure> {
        let mut names = self.0.borrow_mut();
        if names.len() >= MAX_SERVICES && !names.contains(name) {
            return Err(Failure::TooManyServices(MAX_SERVICES));
        }
        names.insert(name.to_owned());
        Ok(())
    }
}
