//! One connection to the front: checks the proxy request, and hands the connection to the relay.

use std::io::{self, ErrorKind};
use std::time::Duration;

use stockade_types::hosts::HostRule;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::time::timeout;
use url::Url;

use crate::client::Client;
use crate::connection;
use crate::http::MAX_HEADERS;
use crate::shared::Shared;
use crate::stream::read_head;

const MAX_HEAD_BYTES: usize = 64 * 1024;
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);

const CONNECTED: &[u8] = b"HTTP/1.1 200 Connected\r\n\r\n";
const BAD_REQUEST: &[u8] = b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\n\r\n";
const FORBIDDEN: &[u8] = b"HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n";
const LOGIN_NEEDED: &[u8] =
    b"HTTP/1.1 407 Login Needed\r\nproxy-authenticate: Basic\r\ncontent-length: 0\r\n\r\n";

pub(crate) async fn serve(shared: &Shared, mut stream: TcpStream) -> io::Result<()> {
    let head = timeout(HEAD_TIMEOUT, read_head(&mut stream, MAX_HEAD_BYTES)).await??;
    let mut headers = vec![httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut request = httparse::Request::new(&mut headers);
    if !matches!(request.parse(&head), Ok(httparse::Status::Complete(_))) {
        return stream.write_all(BAD_REQUEST).await;
    }
    if !shared.front.as_ref().is_some_and(|front| front.is_authorized(request.headers)) {
        return stream.write_all(LOGIN_NEEDED).await;
    }
    let Some(HostRule::At(host, port)) = target_of(&request) else {
        return Err(ErrorKind::InvalidData.into());
    };
    let destination = match shared.router.destination(host, port) {
        Ok(destination) => destination,
        Err(refused) => {
            shared.router.report(refused);
            return stream.write_all(FORBIDDEN).await;
        }
    };
    let client = if is_tunnel(&request) {
        stream.write_all(CONNECTED).await?;
        Client::new(stream)
    } else {
        // The request is meant for the server, so the relay reads and checks the head again.
        Client { stream, unsent: head }
    };
    connection::relay(shared, client, &destination).await;
    Ok(())
}

fn is_tunnel(request: &httparse::Request<'_, '_>) -> bool {
    request.method == Some("CONNECT")
}

/// The host and port in the request line: `HOST:PORT` for a tunnel, and otherwise a whole URL.
fn target_of(request: &httparse::Request<'_, '_>) -> Option<HostRule> {
    let target = request.path?;
    let url = if is_tunnel(request) {
        Url::parse(&format!("https://{target}"))
    } else {
        Url::parse(target)
    };
    HostRule::of_url(&url.ok()?)
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use stockade_permissions::Network;
    use tokio::io::AsyncReadExt;
    use tokio::net::TcpListener;
    use tokio::task::{LocalSet, spawn_local};

    use super::*;
    use crate::front::Front;
    use crate::router::Router;

    /// A front that grants only the port of `server`.
    struct Fixture {
        server: TcpListener,
        port: u16,
        listener: TcpListener,
        credentials: String,
        shared: Rc<Shared>,
    }

    impl Fixture {
        async fn new() -> Self {
            let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
            let port = server.local_addr().unwrap().port();
            let network = Network::Hosts(vec![format!("localhost:{port}").parse().unwrap()]);
            let router = Router::new(network, None, Box::new(drop));
            let front = Front::open().unwrap();
            Self {
                server,
                port,
                listener: front.async_listener().unwrap(),
                credentials: front.credentials(),
                shared: Rc::new(Shared { router, front: Some(front), authority: None }),
            }
        }

        /// Sends a request whose last header is `Proxy-Authorization: Basic {credentials}`.
        async fn send(&self, method_and_target: &str, credentials: &str) -> TcpStream {
            let mut client = TcpStream::connect(self.listener.local_addr().unwrap()).await.unwrap();
            let (accepted, _) = self.listener.accept().await.unwrap();
            let shared = Rc::clone(&self.shared);
            spawn_local(async move { serve(&shared, accepted).await });
            let request = format!(
                "{method_and_target} HTTP/1.1\r\nHost: localhost\r\n\
                 Proxy-Authorization: Basic {credentials}\r\n\r\n"
            );
            client.write_all(request.as_bytes()).await.unwrap();
            client
        }

        async fn assert_status(&self, method_and_target: &str, credentials: &str, status: u16) {
            let response = read_lowercase(self.send(method_and_target, credentials).await).await;
            assert!(response.contains(&format!(" {status} ")), "{method_and_target}: {response}");
        }
    }

    async fn read_lowercase(mut stream: TcpStream) -> String {
        let mut bytes = [0; 1024];
        let length = stream.read(&mut bytes).await.unwrap();
        String::from_utf8_lossy(&bytes[..length]).to_lowercase()
    }

    #[tokio::test]
    async fn it_takes_its_password_and_only_granted_hosts() {
        let front = Fixture::new().await;
        let Fixture { port, credentials, .. } = &front;
        let checks = async {
            front.assert_status(&format!("CONNECT localhost:{port}"), "d3Jvbmc=", 407).await;
            front.assert_status(&format!("CONNECT other.localhost:{port}"), credentials, 403).await;
            front.assert_status("GET http://localhost:1/", credentials, 403).await;

            let request = format!("GET http://localhost:{port}/page");
            let _client = front.send(&request, credentials).await;
            let (connection, _) = front.server.accept().await.unwrap();
            let arrived = read_lowercase(connection).await;
            assert!(arrived.contains("/page"), "{arrived}");
            assert!(!arrived.contains("proxy-authorization"), "{arrived}");

            front.assert_status(&format!("CONNECT localhost:{port}"), credentials, 200).await;
        };
        LocalSet::new().run_until(checks).await;
    }

    #[tokio::test]
    async fn a_malformed_head_or_a_second_host_is_refused() {
        let front = Fixture::new().await;
        let request = format!("GET http://localhost:{}/", front.port);
        let checks = async {
            for (more_headers, status) in [
                ("Host: other.localhost", 403),
                ("Host: localhost\r\n other.localhost", 400),
                ("Host : other.localhost", 400),
            ] {
                let last_lines = format!("{}\r\n{more_headers}", front.credentials);
                front.assert_status(&request, &last_lines, status).await;
            }
        };
        LocalSet::new().run_until(checks).await;
    }
}
