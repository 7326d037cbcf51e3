//! Who may ask: the bearer token, and the checks that keep a web page out.

use std::net::IpAddr;

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, AsHeaderName, HOST, ORIGIN};
use hyper::http::uri::Authority;
use stockade_types::Sha256Hash;

pub struct Gate {
    /// Hashes are compared, so the time that takes says nothing about the token.
    token_hash: Option<Sha256Hash>,
    is_bound_to_loopback: bool,
    host_names: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Forbidden {
    #[error("that Host is not this server's; see --http-host")]
    Host,
    #[error("requests from another origin are refused")]
    Origin,
}

impl Gate {
    /// `host_names` are the names that the user says this machine has, besides `localhost`.
    pub fn new(token: Option<&str>, bound_to: IpAddr, mut host_names: Vec<String>) -> Self {
        host_names.push("localhost".to_owned());
        Self {
            token_hash: token.map(Sha256Hash::of),
            is_bound_to_loopback: bound_to.is_loopback(),
            host_names,
        }
    }

    /// A web page can point a name of its own at this address, so only known names are answered.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<(), Forbidden> {
        let host = single(headers, HOST).filter(|host| self.is_own(host)).ok_or(Forbidden::Host)?;
        if !headers.contains_key(ORIGIN) {
            return Ok(());
        }
        match single(headers, ORIGIN).and_then(|origin| origin.split_once("://")) {
            Some(("http" | "https", origin)) if origin.eq_ignore_ascii_case(host) => Ok(()),
            _ => Err(Forbidden::Origin),
        }
    }

    /// Whether a `Host` header names this server.
    fn is_own(&self, header: &str) -> bool {
        let Ok(authority) = header.parse::<Authority>() else { return false };
        if header.contains('@') {
            return false;
        }
        let host = authority.host();
        match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || !self.is_bound_to_loopback,
            Err(_) => self.host_names.iter().any(|name| name.eq_ignore_ascii_case(host)),
        }
    }

    pub(super) fn token_hash(&self) -> Option<Sha256Hash> {
        self.token_hash
    }

    pub(super) fn needs_token(&self) -> bool {
        self.token_hash.is_some()
    }

    pub fn has_token(&self, headers: &HeaderMap) -> bool {
        let authorization = single(headers, AUTHORIZATION).unwrap_or_default();
        let Some((scheme, token)) = authorization.split_once(' ') else { return false };
        scheme.eq_ignore_ascii_case("bearer") && self.is_token(token.trim())
    }

    pub fn is_token(&self, given: &str) -> bool {
        Some(Sha256Hash::of(given)) == self.token_hash
    }
}

/// A header's value. `None` if the header is missing or repeated.
pub(super) fn single(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (Some(value), None) => value.to_str().ok(),
        _ => None,
    }
}
