//! The user's own HTTPS proxy. The program is told neither its address nor its login.

use std::io;

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use stockade_types::hosts::{Host, LOOPBACK};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::Error;
use crate::router::Destination;

const LONGEST_ANSWER: usize = 16 * 1024;

pub struct Proxy {
    matcher: Matcher,
    at: Intercept,
}

impl Proxy {
    /// From `https_proxy` and `no_proxy`, in either case.
    pub fn from_variables(
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>, Error> {
        let either = |names: [&'static str; 2]| {
            names.into_iter().find_map(|name| Some((name, variable(name)?)))
        };
        let Some((name, url)) = either(["https_proxy", "HTTPS_PROXY"]) else { return Ok(None) };
        let matcher = || Matcher::builder().https(url.as_str());
        let at = matcher().build().intercept(&Uri::from_static("https://any.invalid"));
        let at = at.filter(|at| at.uri().scheme_str() == Some("http")).ok_or(Error::Proxy(name))?;
        let (_, exempt) = either(["no_proxy", "NO_PROXY"]).unwrap_or_default();
        Ok(Some(Self { matcher: matcher().no(exempt).build(), at }))
    }

    pub(crate) fn is_for(&self, host: &Host) -> bool {
        let is_local = match host {
            Host::Address(address) => LOOPBACK.contains(address),
            Host::Name(name) | Host::Below(name) => name.rsplit('.').next() == Some("localhost"),
        };
        !is_local
            && format!("https://{host}")
                .parse()
                .is_ok_and(|url| self.matcher.intercept(&url).is_some())
    }

    pub(crate) async fn tunnel(
        &self,
        Destination { host, port }: &Destination,
    ) -> io::Result<TcpStream> {
        let failed = |why: String| io::Error::other(format!("your HTTPS proxy {why}"));
        let at = self.at.uri();
        let own =
            (at.host().unwrap_or_default().trim_matches(['[', ']']), at.port_u16().unwrap_or(80));
        let mut stream =
            TcpStream::connect(own).await.map_err(|e| failed(format!("cannot be reached: {e}")))?;
        let login = self.at.basic_auth().map(HeaderValue::to_str).and_then(Result::ok);
        let login =
            login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
        let request =
            format!("CONNECT {host}:{port} HTTP/1.1\r\nHost: {host}:{port}\r\n{login}\r\n");
        stream.write_all(request.as_bytes()).await?;

        // Byte by byte, since what follows is the server's.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && head.len() < LONGEST_ANSWER {
            head.push(stream.read_u8().await.map_err(|_| failed("hung up".to_owned()))?);
        }
        match String::from_utf8_lossy(&head).split_whitespace().nth(1).and_then(|s| s.parse().ok())
        {
            Some(200u16..300) => Ok(stream),
            status => Err(failed(format!("answered {}", status.unwrap_or_default()))),
        }
    }
}
