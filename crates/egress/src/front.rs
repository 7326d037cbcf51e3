//! The front: an HTTP proxy on loopback that leads into the relay. The front serves systems on
//! which the keeper cannot make a program's connections, such as macOS.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hyper::header::PROXY_AUTHORIZATION;
use rustls::crypto::aws_lc_rs::default_provider;
use stockade_types::{Sha256Hash, sha256_hex};

const USER: &str = "stockade";

/// The front's listener. Any local process can connect, so the front requires a password.
pub struct Front {
    listener: TcpListener,
    pub port: u16,
    password: String,
}

impl Front {
    pub fn open() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let mut random = [0; 32];
        default_provider().secure_random.fill(&mut random).map_err(|_| ErrorKind::Other)?;
        Ok(Self { port: listener.local_addr()?.port(), listener, password: sha256_hex(random) })
    }

    /// The URL for the program's proxy variables, which includes the password.
    pub fn url(&self) -> String {
        format!("http://{USER}:{}@127.0.0.1:{}", self.password, self.port)
    }

    pub(crate) fn async_listener(&self) -> io::Result<tokio::net::TcpListener> {
        tokio::net::TcpListener::from_std(self.listener.try_clone()?)
    }

    /// The user and the password, as a `Proxy-Authorization: Basic` header holds them.
    pub(crate) fn credentials(&self) -> String {
        BASE64_STANDARD.encode(format!("{USER}:{}", self.password))
    }

    /// Whether a request's headers hold the password. Hashes are compared, so that the time of the
    /// comparison tells nothing about the password.
    pub(crate) fn is_authorized(&self, headers: &[httparse::Header<'_>]) -> bool {
        let expected = Sha256Hash::of(self.credentials());
        headers
            .iter()
            .filter(|header| header.name.eq_ignore_ascii_case(PROXY_AUTHORIZATION.as_str()))
            .filter_map(|header| credentials_in(header.value))
            .any(|credentials| Sha256Hash::of(credentials) == expected)
    }
}

/// The word that follows the scheme in an authorization header.
fn credentials_in(value: &[u8]) -> Option<&str> {
    str::from_utf8(value).ok()?.split_whitespace().nth(1)
}
