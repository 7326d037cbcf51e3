//! The one HTTP client: the system's certificates, the user's proxy, time limits and size caps.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

pub mod oauth;

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use reqwest::redirect::Policy;
pub use reqwest::{Client, Method, RequestBuilder, Response, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For each read of a download, so that a slow one goes on and a stalled one does not.
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 5;
const LONGEST_ERROR_BODY: u64 = 16 * 1024;

/// No variant holds more of an address than its host, since the rest may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the address is not a valid URL")]
    BadUrl,
    #[error("its `ca_file` holds no certificate in PEM")]
    BadRoots,
    #[error("the request to {host} failed: {cause}")]
    Transport { host: String, cause: String },
    #[error("{host} answered {status}")]
    Status { host: String, status: u16, body: String, retry_after: Option<Duration> },
    #[error("the answer is larger than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("the answer from {0} was cut short")]
    CutShort(String),
    #[error("could not save the download")]
    Save(#[source] io::Error),
    #[error("interrupted")]
    Interrupted,
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let host = error.url().map_or_else(|| "the server".to_owned(), host_of);
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
        Self::Transport { host, cause: causes.last().map(ToString::to_string).unwrap_or_default() }
    }
}

fn host_of(url: &Url) -> String {
    url.host_str().unwrap_or_default().to_owned()
}

fn builder() -> reqwest::ClientBuilder {
    // This fails only if it has been done already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    Client::builder()
        .user_agent(concat!("stockade/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
}

/// For a server that is sent credentials in headers of any name: it follows no redirect to
/// another origin. `more_roots` is in PEM, and adds to the system's.
pub fn same_origin_client(more_roots: Option<&[u8]>) -> Result<Client, Error> {
    let policy = Policy::custom(|next| {
        let is_same = next.previous().iter().all(|earlier| earlier.origin() == next.url().origin());
        if is_same && next.previous().len() <= MOST_REDIRECTS { next.follow() } else { next.stop() }
    });
    let roots = more_roots.map(|pem| {
        let roots = reqwest::Certificate::from_pem_bundle(pem).ok();
        roots.filter(|roots| !roots.is_empty()).ok_or(Error::BadRoots)
    });
    Ok(builder()
        .tls_certs_merge(roots.transpose()?.unwrap_or_default())
        .redirect(policy)
        .build()?)
}

/// Whether nobody on the network can read or change what is sent there.
pub fn is_private_channel(url: &str) -> bool {
    let is_loopback = |host: &str| {
        host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse::<std::net::IpAddr>()
                .is_ok_and(|ip| ip.is_loopback())
    };
    Url::parse(url)
        .is_ok_and(|url| url.scheme() == "https" || url.host_str().is_some_and(is_loopback))
}

/// Turns an answer that is no success into an error, with the start of its body.
pub async fn successful(mut response: Response) -> Result<Response, Error> {
    if response.status().is_success() {
        return Ok(response);
    }
    let mut body = Vec::new();
    let _ = copy_body(&mut response, LONGEST_ERROR_BODY, &mut body).await;
    let (host, body) = (host_of(response.url()), String::from_utf8_lossy(&body).into_owned());
    let seconds = response.headers().get("retry-after").and_then(|v| v.to_str().ok()?.parse().ok());
    let retry_after = seconds.map(Duration::from_secs);
    Err(Error::Status { host, status: response.status().as_u16(), body, retry_after })
}

pub async fn copy_body(
    response: &mut Response,
    limit: u64,
    to: &mut impl Write,
) -> Result<(), Error> {
    let (mut length, host) = (0, host_of(response.url()));
    while let Some(chunk) = response.chunk().await.map_err(|_| Error::CutShort(host.clone()))? {
        length += chunk.len() as u64;
        if length > limit {
            return Err(Error::TooLarge(limit));
        }
        to.write_all(&chunk).map_err(Error::Save)?;
    }
    Ok(())
}

/// A blocking GET.
pub struct Download<'a> {
    pub url: &'a str,
    /// Not sent on to another host.
    pub bearer: Option<&'a str>,
    pub limit: u64,
    pub interrupted: &'a AtomicBool,
}

impl Download<'_> {
    pub fn to_vec(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes).map(|()| bytes)
    }

    pub fn write_to(&self, to: &mut impl Write) -> Result<(), Error> {
        let url = Url::parse(self.url).map_err(|_| Error::BadUrl)?;
        let download = async {
            let client =
                builder().redirect(Policy::limited(MOST_REDIRECTS)).read_timeout(STALL_TIMEOUT);
            let request = client.https_only(url.scheme() == "https").build()?.get(url);
            let request = self.bearer.into_iter().fold(request, RequestBuilder::bearer_auth);
            copy_body(&mut successful(request.send().await?).await?, self.limit, to).await
        };
        let interruption = async {
            while !self.interrupted.load(Ordering::Relaxed) {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        blocking(async {
            tokio::select! {
                done = download => done,
                () = interruption => Err(Error::Interrupted),
            }
        })?
    }
}

fn blocking<T>(work: impl Future<Output = T>) -> Result<T, Error> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::Save)?;
    let done = runtime.block_on(work);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    Ok(done)
}
