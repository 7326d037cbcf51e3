//! Runs a test's two ends with the relay between them, in memory.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use stockade_permissions::Network;
use stockade_permissions::secret::placeholder;
use stockade_types::hosts::Host;
use tokio::io::{DuplexStream, duplex};
use tokio::time::timeout;

use super::Exchange;
use crate::destination::Destination;
use crate::key::Key;
use crate::refused::Refused;
use crate::router::Router;
use crate::shared::Shared;

pub(super) const KEY: &str = "sk-walnut";
/// Only a test that hangs takes this long.
const DEADLINE: Duration = Duration::from_secs(60);

pub(super) fn bearer() -> String {
    format!("Bearer {}", placeholder("KEY"))
}

/// Gives `test` the client's and the server's end of a connection to `a.test`, and returns what
/// the relay reported.
pub(super) async fn run(
    has_key: bool,
    relay: impl AsyncFnOnce(&Exchange<'_>, DuplexStream, DuplexStream),
    test: impl AsyncFnOnce(DuplexStream, DuplexStream),
) -> Vec<Refused> {
    let reports = Rc::<RefCell<Vec<_>>>::default();
    let reported = Rc::clone(&reports);
    let destination = Destination { host: Host::Name("a.test".into()), port: 443 };
    let network = Network::Hosts(vec![destination.to_rule()]);
    let router = Router::new(network, None, Box::new(move |what| reported.borrow_mut().push(what)));
    let shared = Shared { router, front: None, authority: None };
    let key = Key::new("KEY", destination.to_rule(), KEY.to_owned().into()).unwrap();
    let keys = if has_key { vec![&key] } else { Vec::new() };
    let exchange = Exchange::new(&shared, &destination, &keys);

    let (client, client_side) = duplex(1 << 20);
    let (server, server_side) = duplex(1 << 20);
    let both =
        async { tokio::join!(relay(&exchange, client_side, server_side), test(client, server)) };
    timeout(DEADLINE, both).await.unwrap();
    reports.take()
}
