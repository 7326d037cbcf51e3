//! The client for requests that carry credentials.

use std::time::Duration;

use reqwest::header::{COOKIE, LOCATION};
use reqwest::redirect::Policy;
use reqwest::{Certificate, Client, Method, RequestBuilder, Response, Url};

use crate::client::{self, MAX_REDIRECTS};
use crate::cookies::CookieJar;
use crate::error::Error;

/// Node and uvicorn close a connection that has been idle for five seconds. A request that crosses
/// that close is lost, and cannot be told from one that the server has begun.
const MAX_IDLE_TIME: Duration = Duration::from_secs(4);

/// A client that follows no redirect to another origin, so a request may carry credentials in
/// headers of any name.
pub struct OriginClient {
    client: Client,
    /// Whether a redirect may be followed to this address of the origin.
    may_follow: Box<dyn Fn(&Url) -> bool + Send + Sync>,
}

impl OriginClient {
    /// `extra_root_certificates` holds PEM certificates to trust besides the system's.
    pub fn new(extra_root_certificates: Option<&[u8]>) -> Result<Self, Error> {
        let roots = match extra_root_certificates {
            Some(pem) => parse_roots(pem)?,
            None => Vec::new(),
        };
        let builder = client::builder().tls_certs_merge(roots).pool_idle_timeout(MAX_IDLE_TIME);
        // `send` follows redirects itself, since each may set a cookie that the next request needs.
        let client = builder.redirect(Policy::none()).build()?;
        Ok(Self { client, may_follow: Box::new(|_| true) })
    }

    pub fn following_only(self, may_follow: impl Fn(&Url) -> bool + Send + Sync + 'static) -> Self {
        Self { may_follow: Box::new(may_follow), ..self }
    }

    /// Begins a request for [`Self::send`].
    pub fn request(&self, method: Method, url: &str) -> RequestBuilder {
        self.client.request(method, url)
    }

    /// Sends a request with the jar's cookies, and puts the response's cookies in the jar. A redirect
    /// that is not followed is returned as the response.
    pub async fn send(
        &self,
        request: RequestBuilder,
        cookies: &CookieJar,
    ) -> Result<Response, Error> {
        let mut request = request.build()?;
        let mut redirects = 0;
        loop {
            let repeat = request.try_clone();
            if let Some(header) = cookies.header_for(request.url(), request.headers().get(COOKIE)) {
                request.headers_mut().insert(COOKIE, header);
            }
            let response = self.client.execute(request).await.map_err(Error::of_sending)?;
            cookies.store(response.url(), response.headers());

            let Some(mut repeat) = repeat else { return Ok(response) };
            match redirect_target(repeat.method(), &response) {
                Some(target) if redirects < MAX_REDIRECTS && (self.may_follow)(&target) => {
                    *repeat.url_mut() = target
                }
                _ => return Ok(response),
            }
            request = repeat;
            redirects += 1;
        }
    }
}

fn parse_roots(pem: &[u8]) -> Result<Vec<Certificate>, Error> {
    match Certificate::from_pem_bundle(pem) {
        Ok(roots) if !roots.is_empty() => Ok(roots),
        _ => Err(Error::BadRoots),
    }
}

fn redirect_target(method: &Method, response: &Response) -> Option<Url> {
    let keeps_method = match response.status().as_u16() {
        307 | 308 => true,
        // These would turn a POST into a GET, which loses its message.
        301..=303 => method == Method::GET,
        _ => false,
    };
    let location = response.headers().get(LOCATION)?.to_str().ok()?;
    let target = response.url().join(location).ok()?;
    (keeps_method && is_within_origin(response.url(), &target)).then_some(target)
}

/// Whether credentials for `from` may go to `to`: within one origin, or from a host's http to its
/// https on the default ports.
pub fn is_within_origin(from: &Url, to: &Url) -> bool {
    let is_upgrade = from.scheme() == "http"
        && to.scheme() == "https"
        && from.host() == to.host()
        && from.port().is_none()
        && to.port().is_none();
    from.origin() == to.origin() || is_upgrade
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_leave_an_origin_only_for_its_https() {
        let allows = |from: &str, to: &str| {
            is_within_origin(&Url::parse(from).unwrap(), &Url::parse(to).unwrap())
        };
        assert!(allows("https://a.test/mcp", "https://A.test:443/mcp/"));
        assert!(allows("http://a.test/mcp", "https://a.test/mcp"));
        assert!(!allows("https://a.test/mcp", "http://a.test/mcp"));
        assert!(!allows("http://a.test/mcp", "https://a.test:8443/mcp"));
        assert!(!allows("http://a.test:8080/mcp", "https://a.test/mcp"));
        assert!(!allows("http://a.test/mcp", "https://b.a.test/mcp"));
    }
}
