//! The user's own HTTPS proxy. The program is told neither the proxy's address nor its password.

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use stockade_types::hosts::{Host, LOOPBACK};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::destination::Destination;
use crate::error::Error;
use crate::failure::Failure;
use crate::stream::read_head;

const MAX_HEAD_BYTES: usize = 16 * 1024;
const MAX_HEADERS: usize = 512;
const HTTP_PORT: u16 = 80;

pub struct Proxy {
    /// Decides which hosts go through the proxy.
    matcher: Matcher,
    /// The proxy's address and credentials.
    endpoint: Intercept,
}

impl Proxy {
    /// Reads `https_proxy` and `no_proxy`, each in lower or else in upper case.
    pub fn from_variables(
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, Error> {
        for name in ["https_proxy", "HTTPS_PROXY"] {
            let Some(url) = variable(name) else { continue };
            let endpoint = parse_endpoint(&url).ok_or(Error::Proxy(name))?;
            let exempt = variable("no_proxy").or_else(|| variable("NO_PROXY")).unwrap_or_default();
            let matcher = Matcher::builder().https(url).no(exempt).build();
            return Ok(Some(Self { matcher, endpoint }));
        }
        Ok(None)
    }

    /// Whether TLS to `host` goes through the proxy. TLS to this machine never does.
    pub(crate) fn is_for(&self, host: &Host) -> bool {
        let is_local = match host {
            Host::Address(address) => LOOPBACK.contains(address),
            Host::Name(name) | Host::Below(name) => {
                name == "localhost" || name.ends_with(".localhost")
            }
        };
        if is_local {
            return false;
        }
        let uri = format!("https://{host}").parse::<Uri>();
        uri.is_ok_and(|uri| self.matcher.intercept(&uri).is_some())
    }

    /// Connects to `destination` through the proxy.
    pub(crate) async fn tunnel(&self, destination: &Destination) -> Result<TcpStream, Failure> {
        let uri = self.endpoint.uri();
        let host = uri.host().unwrap_or_default().trim_matches(['[', ']']);
        let port = uri.port_u16().unwrap_or(HTTP_PORT);
        let mut stream =
            TcpStream::connect((host, port)).await.map_err(Failure::ProxyUnreachable)?;
        stream.write_all(self.connect_request(destination).as_bytes()).await?;

        let head =
            read_head(&mut stream, MAX_HEAD_BYTES).await.map_err(|_| Failure::ProxyHungUp)?;
        match parse_status(&head) {
            Some(200..300) => Ok(stream),
            status => Err(Failure::ProxyRefused { status: status.unwrap_or(0) }),
        }
    }

    fn connect_request(&self, Destination { host, port }: &Destination) -> String {
        let mut request = format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n");
        if let Some(credentials) = self.endpoint.basic_auth()
            && let Ok(credentials) = credentials.to_str()
        {
            request += &format!("Proxy-Authorization: {credentials}\r\n");
        }
        request + "\r\n"
    }
}

/// Parses a proxy's URL, which has to be plain http. `hyper_util` reveals a parsed URL only as the
/// result of a match, so a matcher with no exemptions is asked about an arbitrary host.
fn parse_endpoint(url: &str) -> Option<Intercept> {
    let matcher = Matcher::builder().https(url).build();
    let endpoint = matcher.intercept(&Uri::from_static("https://any.invalid"))?;
    if endpoint.uri().scheme_str() == Some("http") { Some(endpoint) } else { None }
}

/// The status of a complete response head. The headers are not used, so they may be malformed.
fn parse_status(head: &[u8]) -> Option<u16> {
    let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
    let mut response = httparse::Response::new(&mut headers);
    let parsed = httparse::ParserConfig::default()
        .allow_multiple_spaces_in_response_status_delimiters(true)
        .ignore_invalid_headers_in_responses(true)
        .parse_response(&mut response, head)
        .ok()?;
    if parsed.is_complete() { response.code } else { None }
}

#[cfg(test)]
mod tests {
    use super::parse_status;

    #[test]
    fn only_a_whole_http_head_has_a_status() {
        for (head, status) in [
            ("HTTP/1.1 200 Connection established\r\n\r\n", Some(200)),
            ("HTTP/1.0 200\r\n\r\n", Some(200)),
            ("HTTP/1.1  200  OK\r\nVia : a,\r\n b\r\nno colon\r\n\r\n", Some(200)),
            ("HTTP/1.1 407 Who?\r\nProxy-Authenticate: Basic\r\n\r\n", Some(407)),
            ("HTTP/1.1 200 OK\r\nVia: cut", None),
            ("HTTP/1.1 2000 OK\r\n\r\n", None),
            ("SMTP 220 ready\r\n\r\n", None),
        ] {
            assert_eq!(parse_status(head.as_bytes()), status, "{head}");
        }
    }
}
