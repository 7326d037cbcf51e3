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
    let mut server = match connected.unwrap_or_else(|elapsed| Err(elapsed.into())) {
        Ok(server) => server,
        Err(error) => {
            // Nothing is sent to such a server, and the client's request is told why.
            let refusal = exchange.bad_gateway(&Failure::Io(error));
            let mut client = hello.into_stream(authority.server_config(None)).await?;
            return version1::refuse(&mut client, &refusal).await;
        }
    };

    let agreed = server.get_ref().1.alpn_protocol();
    let mut client = match hello.into_stream(authority.server_config(agreed)).await {
        Ok(client) => client,
        Err(error) => {
            exchange.report(&explain_failed_handshake(error));
            return Ok(());
        }
    };
    if agreed == Some(ALPN_HTTP_2) {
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
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};
    use tokio_rustls::TlsAcceptor;

    use super::*;
    use crate::authority::{client_config, server_config};
    use crate::certificate::issue;
    use crate::key::Key;
    use crate::router::Router;

    /// Returns the protocol that the client was told, and the first word that the server got.
    async fn negotiate(offered: &[&str], supported: &[&str]) -> (Option<Vec<u8>>, [u8; 3]) {
        let to_list = |names: &[&str]| names.iter().map(|name| name.as_bytes().to_vec()).collect();
        let real = issue(vec!["a.test".into()]).unwrap();
        let key = Key::new("KEY", "a.test".parse().unwrap(), "sk-1".to_owned().into()).unwrap();
        let authority = Authority::with_roots(vec![key], &[real.root]).unwrap();
        let router = Router::new(Network::Any, None, Box::new(drop));
        let shared = Shared { router, front: None, authority: None };
        let (client, mut client_side) = duplex(1 << 16);
        let (server, mut server_side) = duplex(1 << 16);

        let client = async {
            let mut roots = RootCertStore::empty();
            let root = CertificateDer::from_pem_slice(authority.root_pem.as_bytes()).unwrap();
            roots.add(root).unwrap();
            let mut config = client_config(roots).unwrap();
            config.alpn_protocols = to_list(offered);
            let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
            let mut tls = connector.connect("a.test".try_into().unwrap(), client).await.unwrap();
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
        let server = async {
            let mut config = server_config(real.leaf, real.leaf_key).unwrap();
            config.alpn_protocols = to_list(supported);
            let mut tls = TlsAcceptor::from(Arc::new(config)).accept(server).await.unwrap();
            let mut word = [0; 3];
            tls.read_exact(&mut word).await.unwrap();
            word
        };
        let relay = async {
            let _ =
                intercept(&shared, &authority, "a.test", 443, &mut client_side, &mut server_side)
                    .await;
            drop(client_side);
        };
        let (agreed, word, ()) = tokio::join!(client, server, relay);
        (agreed, word)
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
