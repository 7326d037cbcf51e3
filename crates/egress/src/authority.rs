//! One launch's bound keys, and the TLS setup with which the relay adds the keys to requests.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};
use tokio_rustls::TlsConnector;

use crate::certificate::{self, to_pem};
use crate::error::{CertificateError, Error};
use crate::key::Key;

/// A certificate authority for one launch, which the confined program is told to trust.
pub struct Authority {
    keys: Vec<Key>,
    /// Accepts the program's TLS, with a certificate for the hosts that keys are bound to.
    server_config: ServerConfig,
    /// Connects to the real hosts, and verifies them.
    client_config: ClientConfig,
    /// The authority's root certificate, in PEM.
    pub root_pem: String,
    /// Every root that the relay trusts, followed by `root_pem`, in PEM.
    pub all_roots_pem: String,
}

impl Authority {
    /// The real hosts are verified against the system's roots and the files in `extra_root_files`.
    pub fn new(keys: Vec<Key>, extra_root_files: &[PathBuf]) -> Result<Self, Error> {
        Self::with_roots(keys, &load_roots(extra_root_files)).map_err(Error::Certificate)
    }

    pub(crate) fn with_roots(
        keys: Vec<Key>,
        roots: &[CertificateDer<'_>],
    ) -> Result<Self, CertificateError> {
        let mut root_store = RootCertStore::empty();
        root_store.add_parsable_certificates(roots.iter().cloned());
        let names = keys.iter().filter_map(Key::host_name).map(str::to_owned).collect();
        let issued = certificate::issue(names)?;
        Ok(Self {
            keys,
            server_config: server_config(issued.leaf, issued.leaf_key)?,
            client_config: client_config(root_store)?,
            root_pem: to_pem(&issued.root),
            all_roots_pem: roots.iter().chain([&issued.root]).map(to_pem).collect(),
        })
    }

    /// Connects to a real host, and offers it `protocols`.
    pub(crate) fn connector(&self, protocols: Vec<Vec<u8>>) -> TlsConnector {
        let mut config = self.client_config.clone();
        config.alpn_protocols = protocols;
        Arc::new(config).into()
    }

    /// Accepts the program's TLS, and agrees on `protocol` or on none.
    pub(crate) fn server_config(&self, protocol: Option<&[u8]>) -> Arc<ServerConfig> {
        let mut config = self.server_config.clone();
        config.alpn_protocols.extend(protocol.map(Vec::from));
        Arc::new(config)
    }

    pub(crate) fn has_key_for(&self, name: &str, port: u16) -> bool {
        self.keys.iter().any(|key| key.is_for(name, port))
    }

    pub(crate) fn keys_for(&self, name: &str, port: u16) -> Vec<&Key> {
        self.keys.iter().filter(|key| key.is_for(name, port)).collect()
    }
}

/// The system's roots, followed by the roots in `files` that the system lacks.
fn load_roots(files: &[PathBuf]) -> Vec<CertificateDer<'static>> {
    let system = load_native_certs().certs;
    let added: Vec<_> = files
        .iter()
        .flat_map(|file| load_certs_from_paths(Some(file), None).certs)
        .filter(|root| !system.contains(root))
        .collect();
    system.into_iter().chain(added).collect()
}

pub(crate) fn server_config(
    certificate: CertificateDer<'static>,
    key: PrivatePkcs8KeyDer<'static>,
) -> Result<ServerConfig, rustls::Error> {
    ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key.into())
}

pub(crate) fn client_config(roots: RootCertStore) -> Result<ClientConfig, rustls::Error> {
    let config = ClientConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok(config)
}
