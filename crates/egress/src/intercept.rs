//! Terminates the TLS of a connection to a host that a key is bound to.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use rustls::pki_types::ServerName;
use stockade_types::hosts::Host;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;

use crate::authority::Authority;
use crate::client::Client;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::http;
use crate::shared::Shared;
use crate::stream::Stream;

/// Makes one TLS session with the client and another with the server, which has to prove that it
/// is `name`. The requests between them are then relayed with the keys for `name` and `port`.
pub(crate) async fn intercept(
    shared: &Shared,
    authority: &Authority,
    name: &str,
    port: u16,
    client: Client,
    server: TcpStream,
) {
    let Some(host) = Host::parse(name) else { return };
    let Ok(server_name) = ServerName::try_from(name.to_owned()) else { return };
    let destination = Destination { host, port };
    let (client, server) = tokio::join!(
        authority.acceptor.accept(client.into_stream()),
        authority.connector.connect(server_name, server)
    );
    let client = match client {
        Ok(client) => Box::new(client),
        Err(error) => {
            shared.router.report_failure(&destination, &Failure::CertificateRejected(error));
            return;
        }
    };
    let keys = authority.keys_for(name, port);
    http::relay(shared, &destination, client, server.map(allow_abrupt_end), &keys).await;
}

/// Treats a close without TLS's `close_notify` as the end of the stream, since many servers send
/// none. HTTP's own framing still shows when a response was cut short.
fn allow_abrupt_end(server: impl Stream + 'static) -> Box<dyn Stream> {
    let (reader, writer) = tokio::io::split(server);
    Box::new(tokio::io::join(AbruptEndReader(reader), writer))
}

struct AbruptEndReader<R>(R);

impl<R: AsyncRead + Unpin> AsyncRead for AbruptEndReader<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        match ready!(Pin::new(&mut self.0).poll_read(context, buffer)) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Poll::Ready(Ok(())),
            result => Poll::Ready(result),
        }
    }
}
