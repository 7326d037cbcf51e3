//! Relays HTTP/1 request by request, since each request names its host anew and each may carry a
//! placeholder.

mod body;
mod exchange;
mod websocket;

use std::io;
use std::pin::pin;

use hyper::body::Incoming;
use hyper::client::conn::http1::{self as client, SendRequest};
use hyper::server::conn::http1 as server;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;

use self::exchange::Exchange;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::key::Key;
use crate::shared::Shared;
use crate::stream::Stream;

pub(crate) const MAX_HEADERS: usize = 512;

type ServerConnection = client::Connection<TokioIo<Box<dyn Stream>>, Incoming>;

/// Relays the client's requests with `keys` added, and masks the keys in the responses.
///
/// `server` is an error if the server could not be verified. Nothing is then sent to the server,
/// and the client's request gets a response that says why.
pub(crate) async fn relay(
    shared: &Shared,
    destination: &Destination,
    client: Box<dyn Stream>,
    server: io::Result<Box<dyn Stream>>,
    keys: &[&Key],
) {
    let (sender, mut server_connection) = match handshake(server).await {
        Ok((sender, connection)) => (Ok(sender), Some(Box::pin(connection.with_upgrades()))),
        Err(failure) => (Err(failure), None),
    };
    let exchange = Exchange::new(shared, destination, sender, keys);
    serve_client(&exchange, client, &mut server_connection).await;

    if let Some(upgrade) = exchange.take_upgrade() {
        if let Some(connection) = server_connection {
            // `hyper` releases the server's stream once the connection has run to its end. If the
            // connection fails, the upgrade fails too.
            let _ = connection.await;
        }
        // Either side may end a WebSocket abruptly, and there is nobody to tell.
        let _ = upgrade.relay().await;
    }
}

async fn handshake(
    server: io::Result<Box<dyn Stream>>,
) -> Result<(SendRequest<Incoming>, ServerConnection), Failure> {
    client::Builder::new()
        .preserve_header_case(true)
        .max_headers(MAX_HEADERS)
        .allow_obsolete_multiline_headers_in_responses(true)
        .allow_spaces_after_header_name_in_responses(true)
        .handshake(TokioIo::new(server?))
        .await
        .map_err(Failure::Handshake)
}

/// Serves the client's requests, and drives `server_connection` meanwhile.
///
/// If the server's connection ends first, `server_connection` becomes `None` and the client's
/// connection is closed too, so that the client's own rules for retrying apply.
async fn serve_client(
    exchange: &Exchange<'_>,
    client: Box<dyn Stream>,
    server_connection: &mut Option<impl Future + Unpin>,
) {
    let client_connection = server::Builder::new()
        .preserve_header_case(true)
        .auto_date_header(false)
        .max_headers(MAX_HEADERS)
        .serve_connection(TokioIo::new(client), service_fn(|request| exchange.forward(request)))
        .with_upgrades();
    let mut client_connection = pin!(client_connection);
    let result = match server_connection {
        None => client_connection.await,
        Some(open_connection) => tokio::select! {
            biased;
            result = &mut client_connection => result,
            _ = open_connection => {
                *server_connection = None;
                client_connection.as_mut().graceful_shutdown();
                client_connection.await
            }
        },
    };
    if let Err(error) = result
        && error.is_parse()
    {
        exchange.report(&Failure::InvalidRequest(error));
    }
}
