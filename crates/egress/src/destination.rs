//! Where one connection goes.

use std::fmt;

use stockade_types::hosts::{Host, HostRule};

pub(crate) struct Destination {
    /// A name or an address, never a wildcard.
    pub(crate) host: Host,
    pub(crate) port: u16,
}

impl Destination {
    pub(crate) fn to_rule(&self) -> HostRule {
        HostRule::At(self.host.clone(), self.port)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_rule().fmt(f)
    }
}
