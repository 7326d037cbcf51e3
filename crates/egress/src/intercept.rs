//! Terminates the TLS of a connection to a host that a key is bound to.

use std::io::{self, ErrorKind};
use std::time::Duration;

use rustls::AlertDescription;
use rustls::pki_types::ServerName;
use rustls::server::Acceptor;
use stockade_types::hosts::Host;
use tokio::time::timeout;
use tokio_rustls::LazyConfigAcceptor;

use crate::authority::Authority;
use crate::destination::Destination;
use crate::failure::Failure;
use crate::http::{Exchange, version1, version2};
use crate::late_errors::LateErrors;
use crate::shared::Shared;
use crate::stream::Stream;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
const ALPN_HTTP_2: &[u8] = b"h2";
/// The protocols in which the relay can add and mask a key.
const ALPN_PROTOCOLS: &[&[u8]] = &[ALPN_HTTP_2, b"http/1.1", b"http/1.0"];

/// Makes one TLS session with the server, which has to prove that it is `name`, and another with
/// the client. The requests between them are then relayed with the keys for `name` and `port`.
///
/// The server chooses among the client's protocols, so both sessions speak the same one.
pub(crate) async fn intercept(
    shared: &Shared,
    authority: &Authority,
    name: &str,
    port: u16,
    client: &mut dyn Stream,
    server: &mut dyn Stream,
) -> io::Result<()> {
    let host = Host::parse(name).ok_or(ErrorKind::InvalidInput)?;
    let server_name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
    let destination = Destination { host, port };
    let keys = authority.keys_for(name, port);
    let exchange = Exchange::new(shared, &destination, &keys);

    let hello = LazyConfigAcceptor::new(Acceptor::default(), client).await?;
    let mut offered = Vec::new();
    if let Some(protocols) = hello.client_hello().alpn() {
        offered.extend(protocols.filter(|name| ALPN_PROTOCOLS.contains(name)).map(Vec::from));
    }
    let connecting = authority.connector(offered).connect(server_name, server);
    let connected = timeout(HANDSHAKE_TIMEOUT, connecting).await;
    let server = match connected.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(server) => server,
        Err(error) => {
            // Nothing is sent to such a server, and the client's request is told why.
            let refusal = exchange.bad_gateway(&Failure::Io(error));
            let mut client = hello.into_stream(authority.server_config(None)).await?;
            return version1::refuse(&mut client, &refusal).await;
        }
    };

    let agreed = server.get_ref().1.alpn_protocol();
    let client = match hello.into_stream(authority.server_config(agreed)).await {
        Ok(client) => client,
        Err(error) => {
            exchange.report(&explain_failed_handshake(error));
            return Ok(());
        }
    };
    let is_http_2 = agreed == Some(ALPN_HTTP_2);
    // TLS reads ahead, so it reaches a socket's end before all that arrived has been passed on.
    let mut client = LateErrors::new(client);
    let mut server = LateErrors::new(server);
    if is_http_2 {
        version2::relay(&exchange, &mut client, &mut server).await
    } else {
        version1::relay(&exchange, &mut client, &mut server).await
    }
}

/// Blames the certificate only if the client did.
fn explain_failed_handshake(error: io::Error) -> Failure {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::AlertReceived(
            AlertDescription::BadCertificate
            | AlertDescription::CertificateExpired
            | AlertDescription::CertificateRevoked
            | AlertDescription::CertificateUnknown
            | AlertDescription::UnknownCA
            | AlertDescription::UnsupportedCertificate,
        )) => Failure::CertificateRejected(error),
        _ => Failure::Handshake(error),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rustls::RootCertStore;
    use rustls::pki_types::CertificateDer;
    use rustls::pki_types::pem::PemObject;
    use stockade_permissions::Network;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};
    use tokio_rustls::{TlsAcceptor, TlsConnector, client, server};

    use super::*;
    use crate::authority::{client_config, server_config};
    use crate::certificate::issue;
    use crate::key::Key;
    use crate::router::Router;

    const BODY_BYTES: usize = 48 * 1024;
    const NARROW: End = End { protocols: &[], pipe_bytes: BODY_BYTES / 3 };
    const WIDE: End = End { protocols: &[], pipe_bytes: BODY_BYTES * 2 };

    /// The client or the server.
    struct End<'a> {
        protocols: &'a [&'a str],
        /// How much fits between it and the relay.
        pipe_bytes: usize,
    }

    /// Joins a client and a server through the relay, and returns what each returned.
    async fn converse<C, S>(
        (client_end, server_end): (End<'_>, End<'_>),
        client: impl AsyncFnOnce(client::TlsStream<DuplexStream>) -> C,
        server: impl AsyncFnOnce(server::TlsStream<DuplexStream>) -> S,
    ) -> (C, S) {
        let to_list = |names: &[&str]| names.iter().map(|name| name.as_bytes().to_vec()).collect();
        let real = issue(vec!["a.test".into()]).unwrap();
        let key = Key::new("KEY", "a.test".parse().unwrap(), "sk-1".to_owned().into()).unwrap();
        let authority = Authority::with_roots(vec![key], &[real.root]).unwrap();
        let router = Router::new(Network::Any, None, Box::new(drop));
        let shared = Shared { router, front: None, authority: None };
        let (client_pipe, client_side) = duplex(client_end.pipe_bytes);
        let (server_pipe, server_side) = duplex(server_end.pipe_bytes);
        let mut client_side = LateErrors::new(client_side);
        let mut server_side = LateErrors::new(server_side);

        let client = async {
            let mut roots = RootCertStore::empty();
            let root = CertificateDer::from_pem_slice(authority.root_pem.as_bytes()).unwrap();
            roots.add(root).unwrap();
            let mut config = client_config(roots).unwrap();
            config.alpn_protocols = to_list(client_end.protocols);
            let connector = TlsConnector::from(Arc::new(config));
            client(connector.connect("a.test".try_into().unwrap(), client_pipe).await.unwrap())
                .await
        };
        let server = async {
            let mut config = server_config(real.leaf, real.leaf_key).unwrap();
            config.alpn_protocols = to_list(server_end.protocols);
            server(TlsAcceptor::from(Arc::new(config)).accept(server_pipe).await.unwrap()).await
        };
        let relay = async {
            let _ =
                intercept(&shared, &authority, "a.test", 443, &mut client_side, &mut server_side)
                    .await;
            drop(client_side);
            server_side.shutdown().await.unwrap();
        };
        let (from_client, from_server, ()) = tokio::join!(client, server, relay);
        (from_client, from_server)
    }

    /// Returns the protocol that the client was told, and the first word that the server got.
    async fn negotiate(offered: &[&str], supported: &[&str]) -> (Option<Vec<u8>>, [u8; 3]) {
        let client = async |mut tls: client::TlsStream<DuplexStream>| {
            let agreed = tls.get_ref().1.alpn_protocol().map(Vec::from);
            if agreed.as_deref() == Some(ALPN_HTTP_2) {
                tls.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").await.unwrap();
            } else {
                tls.write_all(b"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n").await.unwrap();
            }
            tls.shutdown().await.unwrap();
            let _ = tls.read_to_end(&mut Vec::new()).await;
            agreed
        };
        let server = async |mut tls: server::TlsStream<DuplexStream>| {
            let mut word = [0; 3];
            tls.read_exact(&mut word).await.unwrap();
            word
        };
        let ends = (End { protocols: offered, ..WIDE }, End { protocols: supported, ..WIDE });
        converse(ends, client, server).await
    }

    /// The client's pipe is narrow, so the relay still holds a part of the answer when the upload
    /// fails.
    #[tokio::test]
    async fn an_answer_that_was_read_to_its_end_outlives_the_failed_upload() {
        let head = format!("HTTP/1.1 413 Too Large\r\ncontent-length: {BODY_BYTES}\r\n\r\n");
        let answer = head + &"x".repeat(BODY_BYTES);
        let client = async |mut tls: client::TlsStream<DuplexStream>| {
            let head = b"POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: 9\r\n\r\n";
            tls.write_all(head).await.unwrap();
            let mut received = vec![tls.read_u8().await.unwrap()];
            tls.write_all(b"late").await.unwrap();
            tokio::task::yield_now().await;
            let _ = tls.read_to_end(&mut received).await;
            received
        };
        let server = async |mut tls: server::TlsStream<DuplexStream>| {
            tls.read_u8().await.unwrap();
            tls.write_all(answer.as_bytes()).await.unwrap();
        };
        let (received, ()) = converse((NARROW, WIDE), client, server).await;
        assert_eq!(received.len(), answer.len());
    }

    #[tokio::test]
    async fn an_upload_that_was_read_to_its_end_outlives_the_failed_answer() {
        let client = async |mut tls: client::TlsStream<DuplexStream>| {
            let head =
                format!("POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: {BODY_BYTES}\r\n\r\n");
            tls.write_all((head + &"x".repeat(BODY_BYTES)).as_bytes()).await.unwrap();
        };
        let server = async |mut tls: server::TlsStream<DuplexStream>| {
            let mut received = vec![tls.read_u8().await.unwrap()];
            tls.write_all(b"HTTP/1.1 100 Continue\r\n\r\n").await.unwrap();
            tokio::task::yield_now().await;
            let _ = tls.read_to_end(&mut received).await;
            received
        };
        let ((), received) = converse((WIDE, NARROW), client, server).await;
        assert!(received.ends_with(&[b'x'; BODY_BYTES]), "only {} bytes", received.len());
    }

    #[tokio::test]
    async fn the_server_chooses_among_the_clients_versions_of_http() {
        let both = ["h2", "http/1.1"];
        for (offered, supported, agreed, word) in [
            (&both[..], &both[..], Some("h2"), b"PRI"),
            (&["grpc-exp", "h2"], &["grpc-exp", "h2"], Some("h2"), b"PRI"),
            (&both, &["http/1.1"], Some("http/1.1"), b"GET"),
            (&["http/1.1"], &both, Some("http/1.1"), b"GET"),
            (&both, &[], None, b"GET"),
            (&[], &both, None, b"GET"),
        ] {
            assert_eq!(negotiate(offered, supported).await, (agreed.map(Vec::from), *word));
        }
    }

    #[test]
    fn only_an_alert_about_the_certificate_blames_it() {
        let alert = |alert| io::Error::other(rustls::Error::AlertReceived(alert));
        for (error, is_blamed) in [
            (alert(AlertDescription::UnknownCA), true),
            (alert(AlertDescription::ProtocolVersion), false),
            (io::Error::other(rustls::Error::NoApplicationProtocol), false),
            (ErrorKind::UnexpectedEof.into(), false),
        ] {
            let note = explain_failed_handshake(error).to_string();
            assert_eq!(note.contains("certificate"), is_blamed, "{note}");
        }
    }
}
