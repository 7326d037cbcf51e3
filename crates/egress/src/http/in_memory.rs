//! Runs the relays without sockets, so that they can be fuzzed.

use std::io;

use stockade_permissions::Network;
use stockade_types::hosts::{HTTPS_PORT, Host};
use tokio::io::DuplexStream;

use super::{Exchange, version1, version2};
use crate::destination::Destination;
use crate::key::Key;
use crate::router::Router;
use crate::shared::Shared;

#[derive(Debug, Clone, Copy)]
pub enum HttpVersion {
    One,
    Two,
}

/// Relays one connection for a program that is granted `host` alone, with `key` bound to it.
pub async fn relay_in_memory(
    version: HttpVersion,
    host: Host,
    key: &Key,
    mut client: DuplexStream,
    mut server: DuplexStream,
) -> io::Result<()> {
    let destination = Destination { host, port: HTTPS_PORT };
    let router = Router::new(Network::Hosts(vec![destination.to_rule()]), None, Box::new(drop));
    let shared = Shared { router, front: None, authority: None };
    let keys = [key];
    let exchange = Exchange::new(&shared, &destination, &keys);
    match version {
        HttpVersion::One => version1::relay(&exchange, &mut client, &mut server).await,
        HttpVersion::Two => version2::relay(&exchange, &mut client, &mut server).await,
    }
}
