//! Who may ask: the bearer token, and the checks that keep a web page out.

use std::net::IpAddr;

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, AsHeaderName, HOST, ORIGIN};
use hyper::http::uri::Authority;
use stockade_types::sha256_hex;

pub struct Gate {
    /// Hashes are compared, so the time taken says nothing about the token.
    token_hash: Option<String>,
    is_loopback: bool,
    names: Vec<String>,
}

impl Gate {
    /// `names` are those that the user says this machine goes by, besides `localhost`.
    pub fn new(token: Option<&str>, bound_to: IpAddr, mut names: Vec<String>) -> Self {
        names.push("localhost".to_owned());
        Self { token_hash: token.map(sha256_hex), is_loopback: bound_to.is_loopback(), names }
    }

    /// A page can point a name of its own at this address, so only known names are answered.
    pub(super) fn check_origin(&self, headers: &HeaderMap) -> Result<(), &'static str> {
        let is_ours = |text: &str| {
            let Some(authority) = text.parse::<Authority>().ok().filter(|_| !text.contains('@'))
            else {
                return false;
            };
            match authority.host().trim_matches(['[', ']']).parse::<IpAddr>() {
                Ok(address) => address.is_loopback() || !self.is_loopback,
                Err(_) => self.names.iter().any(|name| name.eq_ignore_ascii_case(authority.host())),
            }
        };
        let host = only(headers, &HOST)
            .filter(|host| is_ours(host))
            .ok_or("that Host is not this server's; see --http-host")?;
        let is_same = |origin: &str| matches!(origin.split_once("://"), Some(("http" | "https", rest)) if rest.eq_ignore_ascii_case(host));
        match headers.contains_key(ORIGIN) && !only(headers, &ORIGIN).is_some_and(is_same) {
            true => Err("requests from another origin are refused"),
            false => Ok(()),
        }
    }

    pub(super) fn is_open(&self) -> bool {
        self.token_hash.is_none()
    }

    pub(super) fn has_token(&self, headers: &HeaderMap) -> bool {
        let given = only(headers, &AUTHORIZATION).and_then(|value| value.split_once(' '));
        given.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer")
                && Some(sha256_hex(token.trim())) == self.token_hash
        })
    }
}

/// A header's value, unless it is missing or repeated.
pub(super) fn only(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
