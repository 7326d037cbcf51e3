//! The far side of a confined process's network. It answers the lookups, makes the connections
//! that the host rules allow, and adds the keys that the process never sees.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod attend;
mod authority;
mod connection;
mod dns;
mod front;
mod http;
mod keys;
mod mask;
mod opening;
mod proxy;
mod router;

use std::net::IpAddr;

use stockade_permissions::Network;
use stockade_sandbox::PathDenial;
use stockade_types::hosts::{Host, HostRule};

pub use authority::{Authority, RENEW_AFTER};
pub use dns::reply as dns_reply;
pub use front::Front;
pub use keys::Key;
pub use opening::Opening;
pub use proxy::Proxy;

/// What one launch may reach. The default reaches nothing.
#[derive(Default)]
pub struct Egress {
    pub network: Network,
    pub proxy: Option<Proxy>,
    pub front: Option<Front>,
    /// Present if any key is bound to a host.
    pub authority: Option<Authority>,
}

/// What a process wanted and did not get.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Refused {
    Path(PathDenial),
    /// A lookup, which names no port.
    Name(String),
    Host(Host, u16),
    /// The name is granted, and the address that it leads to is not.
    Address {
        name: String,
        address: IpAddr,
        port: u16,
    },
    /// It connected to one host, and asked there for another or for none.
    OtherName {
        at: HostRule,
        presented: Option<String>,
    },
    /// It is granted, and the relay could not get there.
    Unreachable {
        at: String,
        why: String,
    },
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the proxy in {0} is not an http:// address, the only kind that the relay can use")]
    Proxy(&'static str),
    #[error("the secret `{0}` has characters that cannot go in a header")]
    UnfitKey(String),
    #[error("could not make its certificate: {0}")]
    Certificate(String),
}

/// A Unix socket of any type, for its readiness.
fn watched(socket: std::os::fd::OwnedFd) -> std::io::Result<tokio::net::UnixStream> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    tokio::net::UnixStream::from_std(socket.into())
}
