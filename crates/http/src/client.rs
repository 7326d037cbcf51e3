//! Builds clients, and decides where credentials may be sent.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Certificate, Client, ClientBuilder, Url};

use crate::error::Error;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
pub(crate) const MAX_REDIRECTS: usize = 5;

pub(crate) fn builder() -> ClientBuilder {
    // Installing fails only if a provider is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    Client::builder()
        .user_agent(concat!("stockade/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
}

/// A client that follows no redirect to another origin, so a request may carry credentials in
/// headers of any name. `extra_root_certificates` holds PEM certificates to trust besides the
/// system's.
pub fn same_origin_client(extra_root_certificates: Option<&[u8]>) -> Result<Client, Error> {
    let roots = match extra_root_certificates {
        Some(pem) => parse_roots(pem)?,
        None => Vec::new(),
    };
    Ok(builder().tls_certs_merge(roots).redirect(Policy::custom(follow_within_origin)).build()?)
}

fn parse_roots(pem: &[u8]) -> Result<Vec<Certificate>, Error> {
    match Certificate::from_pem_bundle(pem) {
        Ok(roots) if !roots.is_empty() => Ok(roots),
        _ => Err(Error::BadRoots),
    }
}

fn follow_within_origin(redirect: Attempt<'_>) -> Action {
    let origin = redirect.url().origin();
    let is_same_origin = redirect.previous().iter().all(|previous| previous.origin() == origin);
    if is_same_origin && redirect.previous().len() <= MAX_REDIRECTS {
        redirect.follow()
    } else {
        redirect.stop()
    }
}

/// Whether `url` is https or on loopback, so that nobody on the network can read or change a
/// request.
pub fn is_private_channel(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    url.scheme() == "https" || url.host_str().is_some_and(is_loopback)
}

fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}
