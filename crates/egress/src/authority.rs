//! The certificate with which the relay stands in for the hosts that keys are bound to.

use std::io;
use std::path::PathBuf;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, GeneralSubtree, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, NameConstraints, PKCS_ECDSA_P256_SHA256,
};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use stockade_types::hosts::{Host, HostRule};
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::connection::Client;
use crate::router::{Destination, Router};
use crate::{Error, Key, http};

/// A process this old should be restarted when it is next idle, for a new certificate.
pub const RENEW_AFTER: Duration = Duration::from_secs(24 * 60 * 60);
const VALID_FOR: Duration = RENEW_AFTER.saturating_mul(3);
const CLOCK_SLACK: Duration = Duration::from_secs(60 * 60);
const PROTOCOL: &[u8] = b"http/1.1";

/// Made for one launch. Its CA signs one certificate, and the CA's key is then dropped.
pub struct Authority {
    keys: Vec<Key>,
    acceptor: TlsAcceptor,
    connector: TlsConnector,
    /// The CA, in PEM.
    pub own_root: String,
    /// The same, after all the roots that the relay itself trusts.
    pub all_roots: String,
}

impl Authority {
    /// The real hosts are verified against the system's roots and those in `more_roots`.
    pub fn new(keys: Vec<Key>, more_roots: &[PathBuf]) -> Result<Self, Error> {
        let system = load_native_certs().certs;
        let more = more_roots.iter().flat_map(|file| load_certs_from_paths(Some(file), None).certs);
        let more: Vec<_> = more.filter(|root| !system.contains(root)).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(system.iter().chain(&more).cloned());

        let names = keys.iter().filter_map(|key| match &key.host {
            HostRule::At(Host::Name(name), _) => Some(name.clone()),
            _ => None,
        });
        let failed = |error: &dyn std::error::Error| Error::Certificate(error.to_string());
        let (own_root, certificate, key) = issue(names.collect()).map_err(|e| failed(&e))?;
        let mut server = ServerConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| {
                builder.with_no_client_auth().with_single_cert(vec![certificate], key.into())
            })
            .map_err(|e| failed(&e))?;
        server.alpn_protocols = vec![PROTOCOL.into(), b"http/1.0".into()];
        Ok(Self {
            keys,
            acceptor: Arc::new(server).into(),
            connector: Arc::new(client_config(roots).map_err(|e| failed(&e))?).into(),
            all_roots: system.iter().chain(&more).chain([&own_root]).map(pem).collect(),
            own_root: pem(&own_root),
        })
    }

    pub(crate) fn has_key_for(&self, name: &str, port: u16) -> bool {
        self.keys.iter().any(|key| key.is_for(name, port))
    }

    pub(crate) async fn intercept(
        &self,
        router: &Rc<Router>,
        name: &str,
        port: u16,
        client: Client,
        server: TcpStream,
    ) {
        let (Some(host), Ok(verified)) = (Host::parse(name), ServerName::try_from(name.to_owned()))
        else {
            return;
        };
        let (client, server) = tokio::join!(
            self.acceptor.accept(client.rewound()),
            self.connector.connect(verified, server)
        );
        let to = Destination { host, port };
        let client = match client {
            Ok(client) => client,
            Err(cause) => {
                let why = format!(
                    "it did not accept the certificate with which Stockade adds its key: {cause}"
                );
                return drop(router.unreachable(to.as_rule(), io::Error::other(why)));
            }
        };
        let keys = self.keys.iter().filter(|key| key.is_for(name, port)).cloned().collect();
        let server = server.map(|server| {
            let (reader, writer) = tokio::io::split(server);
            Box::new(tokio::io::join(AbruptEnd(reader), writer)) as Box<dyn http::Stream>
        });
        http::relay(router, to, Box::new(client), server, Some(keys)).await;
    }
}

/// Many servers close without TLS's goodbye. HTTP's own framing still shows a cut answer.
struct AbruptEnd<R>(R);

impl<R: AsyncRead + Unpin> AsyncRead for AbruptEnd<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer).map(|read| match read {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            read => read,
        })
    }
}

pub(crate) fn client_config(roots: RootCertStore) -> Result<ClientConfig, rustls::Error> {
    let mut config = ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    config.alpn_protocols = vec![PROTOCOL.into()];
    Ok(config)
}

type Certificate = CertificateDer<'static>;

/// A CA that can vouch for these names alone, their certificate, and that certificate's key.
fn issue(
    names: Vec<String>,
) -> Result<(Certificate, Certificate, PrivatePkcs8KeyDer<'static>), rcgen::Error> {
    let named = |alternatives: Vec<String>, title: &str| {
        let (mut params, now) = (CertificateParams::new(alternatives)?, SystemTime::now());
        params.distinguished_name.remove(DnType::CommonName);
        params.distinguished_name.push(DnType::OrganizationName, title);
        (params.not_before, params.not_after) =
            ((now - CLOCK_SLACK).into(), (now + VALID_FOR).into());
        Ok::<_, rcgen::Error>((params, KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)?))
    };
    let (mut root, root_key) = named(Vec::new(), "Stockade CA for one launch")?;
    root.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let permitted_subtrees = names.iter().cloned().map(GeneralSubtree::DnsName).collect();
    root.name_constraints =
        Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });

    let (mut leaf, key) = named(names, "Stockade relay")?;
    leaf.use_authority_key_identifier_extension = true;
    leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let leaf = leaf.signed_by(&key, &Issuer::from_params(&root, &root_key))?;
    Ok((root.self_signed(&root_key)?.into(), leaf.into(), key.serialize_der().into()))
}

fn pem(certificate: &Certificate) -> String {
    let lines = certificate.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n");
    format!("-----BEGIN CERTIFICATE-----\n{}-----END CERTIFICATE-----\n", lines.collect::<String>())
}
