//! What the relay reports to its owner.

use std::net::IpAddr;

use stockade_sandbox::{PathDenial, SocketDenial};
use stockade_types::hosts::{Host, HostRule};

/// Something that a confined program wanted and did not get.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refused {
    Path(PathDenial),
    Socket(SocketDenial),
    /// A lookup of a name that is not granted. A lookup has no port.
    Name(String),
    /// A connection to a host and port that are not granted.
    Host(Host, u16),
    /// The name is granted, but resolves to a private address that is not granted.
    Address {
        name: String,
        address: IpAddr,
        port: u16,
    },
    /// The program connected to a granted host, and then named another host, or no host, in its
    /// TLS hello or HTTP request.
    OtherName {
        at: HostRule,
        presented: Option<String>,
    },
    /// The host is granted, but the relay could not use it.
    Unreachable {
        at: String,
        reason: String,
    },
}
