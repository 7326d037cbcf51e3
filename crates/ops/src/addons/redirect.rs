//! The address that a browser is sent back to after a login, and the sockets that listen there.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};

use stockade_http::Url;

use crate::error::Error;

/// RFC 8252 prefers the number to the name, which a resolver could lead elsewhere.
pub(super) const BY_NUMBER: &str = "http://127.0.0.1/callback";
pub(super) const BY_NAME: &str = "http://localhost/callback";

pub(super) struct Redirect {
    pub(super) uri: String,
    pub(super) listeners: Vec<TcpListener>,
}

impl Redirect {
    /// An address without a port gets `port`, or any free port if that is 0.
    pub(super) fn bind(uri: &str, port: u16) -> Result<Self, Error> {
        let mut url = Url::parse(uri).map_err(|_| Error::RedirectNotLoopback)?;
        if url.scheme() != "http" || url.authority().contains('@') || url.fragment().is_some() {
            return Err(Error::RedirectNotLoopback);
        }
        let port = url.port().unwrap_or(port);
        let listeners = match url.host_str().unwrap_or_default().trim_matches(['[', ']']) {
            "localhost" => bind_both_families(port),
            host => match host.parse::<IpAddr>() {
                Ok(address) if address.is_loopback() => {
                    TcpListener::bind((address, port)).map(|listener| vec![listener])
                }
                _ => return Err(Error::RedirectNotLoopback),
            },
        };
        let listeners = listeners.map_err(Error::CallbackPort)?;

        // An issuer compares the address letter by letter, so a whole one stays as it was typed.
        if url.port().is_some() {
            return Ok(Self { uri: uri.to_owned(), listeners });
        }
        let port = listeners[0].local_addr().map_err(Error::CallbackPort)?.port();
        url.set_port(Some(port)).map_err(|()| Error::RedirectNotLoopback)?;
        Ok(Self { uri: url.into(), listeners })
    }
}

/// A browser may take `localhost` for either family. Another program on the port would get the
/// login's code, so that fails, while a machine without IPv6 does not.
fn bind_both_families(port: u16) -> io::Result<Vec<TcpListener>> {
    let version4 = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
    match TcpListener::bind((Ipv6Addr::LOCALHOST, version4.local_addr()?.port())) {
        Ok(version6) => Ok(vec![version4, version6]),
        Err(error) if error.kind() == ErrorKind::AddrInUse => Err(error),
        Err(_) => Ok(vec![version4]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_address_stays_as_it_was_typed() {
        let first = Redirect::bind(BY_NAME, 0).unwrap();
        let port = first.listeners[0].local_addr().unwrap().port();
        assert_eq!(first.uri, format!("http://localhost:{port}/callback"));
        let typed = format!("http://LOCALHOST:{port}");
        assert!(matches!(Redirect::bind(&typed, 0), Err(Error::CallbackPort(_))));
        drop(first);
        assert_eq!(Redirect::bind(&typed, 0).unwrap().uri, typed);
    }

    #[test]
    fn the_code_goes_to_no_other_machine() {
        for uri in [
            "http://a.test:8080/callback",
            "http://localhost.a.test/callback",
            "http://0.0.0.0/callback",
            "http://me@localhost/callback",
            "https://localhost/callback",
            "editor://callback",
            "localhost:8080",
        ] {
            assert!(matches!(Redirect::bind(uri, 0), Err(Error::RedirectNotLoopback)), "{uri}");
        }
    }
}
