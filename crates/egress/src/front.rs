//! A proxy on loopback, for a system where connections cannot be made for a program.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, TcpListener};
use std::rc::Rc;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use stockade_types::hosts::HostRule;
use stockade_types::sha256_hex;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::connection::{self, Client};
use crate::router::Router;

const LONGEST_HEAD: usize = 64 * 1024;
const HEAD_PATIENCE: Duration = Duration::from_secs(30);

/// Any local process can connect, so it takes a password.
pub struct Front {
    pub(crate) listener: TcpListener,
    pub port: u16,
    password: String,
}

impl Front {
    pub fn open() -> io::Result<Self> {
        let (listener, mut random) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, [0; 32]);
        listener.set_nonblocking(true)?;
        rustls::crypto::aws_lc_rs::default_provider()
            .secure_random
            .fill(&mut random)
            .map_err(|_| ErrorKind::Other)?;
        Ok(Self { port: listener.local_addr()?.port(), listener, password: sha256_hex(random) })
    }

    pub fn url(&self) -> String {
        format!("http://stockade:{}@127.0.0.1:{}", self.password, self.port)
    }

    /// Compares hashes, so that the time taken tells nothing.
    fn admits(&self, head: &str) -> bool {
        let expected = sha256_hex(BASE64_STANDARD.encode(format!("stockade:{}", self.password)));
        let mut logins = head
            .lines()
            .filter_map(|line| line.split_once(':'))
            .filter(|(name, _)| name.eq_ignore_ascii_case("proxy-authorization"));
        logins.any(|(_, value)| {
            value.split_whitespace().nth(1).is_some_and(|login| sha256_hex(login) == expected)
        })
    }
}

pub(crate) async fn serve(router: &Rc<Router>, mut stream: TcpStream) -> io::Result<()> {
    let mut held = Vec::new();
    let read_head = async {
        while !held.ends_with(b"\r\n\r\n") && held.len() < LONGEST_HEAD {
            held.push(stream.read_u8().await?);
        }
        io::Result::Ok(())
    };
    tokio::time::timeout(HEAD_PATIENCE, read_head).await??;
    let head = String::from_utf8_lossy(&held).into_owned();
    if !router.egress.front.as_ref().is_some_and(|front| front.admits(&head)) {
        return stream.write_all(b"HTTP/1.1 407 Login Needed\r\nproxy-authenticate: Basic\r\ncontent-length: 0\r\n\r\n").await;
    }
    let (is_tunnel, target) =
        (head.starts_with("CONNECT "), head.split(' ').nth(1).unwrap_or_default());
    let Some(HostRule::At(host, port)) =
        url::Url::parse(&format!("{}{target}", if is_tunnel { "https://" } else { "" }))
            .ok()
            .as_ref()
            .and_then(HostRule::of_url)
    else {
        return Err(ErrorKind::InvalidData.into());
    };
    let Ok(to) = router.destination(host, port).map_err(|refused| router.refuse(refused)) else {
        return stream.write_all(b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n").await;
    };
    if is_tunnel {
        held.clear();
        stream.write_all(b"HTTP/1.1 200 Connected\r\n\r\n").await?;
    }
    connection::relay(router, Client { stream, held }, to).await;
    Ok(())
}

#[cfg(test)]
mod tests {
    use tokio::task::{LocalSet, spawn_local};

    use super::*;
    use crate::Egress;

    #[tokio::test]
    async fn it_takes_its_password_and_only_granted_hosts() {
        let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, front) = (server.local_addr().unwrap().port(), Front::open().unwrap());
        let (address, login) = (
            front.listener.local_addr().unwrap(),
            BASE64_STANDARD.encode(format!("stockade:{}", front.password)),
        );
        let door = tokio::net::TcpListener::from_std(front.listener.try_clone().unwrap()).unwrap();
        let network = stockade_permissions::Network::Hosts(vec![
            format!("localhost:{port}").parse().unwrap(),
        ]);
        let router = Rc::new(Router::new(
            Egress { network, front: Some(front), ..Egress::default() },
            Box::new(drop),
        ));
        let ask = async |line: String, login: &str| {
            let mut client = TcpStream::connect(address).await.unwrap();
            let (router, accepted) = (Rc::clone(&router), door.accept().await.unwrap().0);
            spawn_local(async move { serve(&router, accepted).await });
            let request = format!(
                "{line} HTTP/1.1\r\nHost: localhost\r\nProxy-Authorization: Basic {login}\r\n\r\n"
            );
            client.write_all(request.as_bytes()).await.unwrap();
            client
        };
        let first_line = async |mut from: TcpStream| {
            let mut bytes = [0; 1024];
            let length = from.read(&mut bytes).await.unwrap();
            String::from_utf8_lossy(&bytes[..length]).to_lowercase()
        };
        let checks = async {
            assert!(
                first_line(ask(format!("CONNECT localhost:{port}"), "d3Jvbmc=").await)
                    .await
                    .contains(" 407 ")
            );
            assert!(
                first_line(ask(format!("CONNECT other.localhost:{port}"), &login).await)
                    .await
                    .contains(" 403 ")
            );
            assert!(
                first_line(ask("GET http://localhost:1/".to_owned(), &login).await)
                    .await
                    .contains(" 403 ")
            );
            let _client = ask(format!("GET http://localhost:{port}/page"), &login).await;
            let arrived = first_line(server.accept().await.unwrap().0).await;
            assert!(
                arrived.contains("/page") && !arrived.contains("proxy-authorization"),
                "{arrived}"
            );
            assert!(
                first_line(ask(format!("CONNECT localhost:{port}"), &login).await)
                    .await
                    .contains(" 200 ")
            );
        };
        LocalSet::new().run_until(checks).await;
    }
}
