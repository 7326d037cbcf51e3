//! Runs the relay for HTTP/1 without sockets, so that it can be fuzzed.

use std::io;

use stockade_permissions::Network;
use stockade_types::hosts::{HTTPS_PORT, Host};
use tokio::io::DuplexStream;

use super::{Exchange, version1};
use crate::destination::Destination;
use crate::key::Key;
use crate::router::Router;
use crate::shared::Shared;

/// Relays one connection for a program that is granted `host` alone, with `key` bound to it.
pub async fn relay_http1(
    host: Host,
    key: &Key,
    mut client: DuplexStream,
    mut server: DuplexStream,
) -> io::Result<()> {
    let destination = Destination { host, port: HTTPS_PORT };
    let router = Router::new(Network::Hosts(vec![destination.to_rule()]), None, Box::new(drop));
    let shared = Shared { router, front: None, authority: None };
    version1::relay(&Exchange::new(&shared, &destination, &[key]), &mut client, &mut server).await
}
