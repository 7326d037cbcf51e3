//! The remote addon's server, and the rules for each request that a login makes.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, RequestBuilder, Url};
use serde_json::Value;

use super::challenge::Challenge;
use super::error::{UrlRole, Violation};
use crate::body::Body;
use crate::client::is_private_channel;
use crate::cookies::CookieJar;
use crate::error::Error;
use crate::origin_client::OriginClient;
use crate::runtime::block_on;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_RESPONSE_BYTES: usize = 1 << 20;

/// A remote addon's server. Its URL and certificates also decide how its authorization server may
/// be reached.
#[derive(Clone, Copy)]
pub struct ResourceServer<'a> {
    pub url: &'a str,
    /// PEM certificates to trust besides the system's.
    pub extra_root_certificates: Option<&'a [u8]>,
}

pub(super) struct JsonResponse {
    pub(super) status: u16,
    /// The body, or `null` if the body is not JSON.
    pub(super) body: Value,
}

impl ResourceServer<'_> {
    /// Parses a URL that the login is about to use, which must be https and hold no user name.
    /// Plain http is allowed only on loopback, and only if this server's own URL is plain http.
    pub(super) fn check_url(&self, role: UrlRole, text: &str) -> Result<Url, Violation> {
        let url = Url::parse(text).map_err(|_| Violation::NotHttps(role))?;
        let is_local =
            url.scheme() == "http" && self.url.starts_with("http:") && is_private_channel(text);
        let has_user = url.authority().contains('@');
        if (url.scheme() == "https" || is_local) && !has_user {
            Ok(url)
        } else {
            Err(Violation::NotHttps(role))
        }
    }

    /// Sends a ping without a token, and returns the response's `WWW-Authenticate` header.
    pub(super) fn request_challenge(&self) -> Result<Option<String>, Error> {
        block_on(async {
            let client = OriginClient::new(self.extra_root_certificates)?;
            let cookies = CookieJar::default();
            let request = |method| client.request(method, self.url).timeout(REQUEST_TIMEOUT);
            let ping = request(Method::POST)
                .header(CONTENT_TYPE, "application/json")
                .header(ACCEPT, "application/json, text/event-stream")
                .body(r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#);
            let mut response = client.send(ping, &cookies).await?;
            // The transport of 2024-11-05 has only a stream at this address.
            if matches!(response.status().as_u16(), 404 | 405) {
                let stream = request(Method::GET).header(ACCEPT, "text/event-stream");
                response = client.send(stream, &cookies).await?;
            }
            Ok(Challenge::header_of(&response))
        })
    }

    /// Sends a request, to which `finish` adds the body, with the timeout, the size limit and no
    /// redirect to another origin.
    pub(super) fn request_json(
        &self,
        method: Method,
        url: &str,
        finish: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<JsonResponse, Error> {
        // Unlike `header`, `headers` replaces an `Accept` that `finish` has set.
        let accept = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static("application/json"))]);
        block_on(async {
            let client = OriginClient::new(self.extra_root_certificates)?;
            let request =
                finish(client.request(method, url)).headers(accept).timeout(REQUEST_TIMEOUT);
            let response = client.send(request, &CookieJar::default()).await?;
            let status = response.status().as_u16();
            let body = Body::new(response, MAX_RESPONSE_BYTES).read_all().await?;
            Ok(JsonResponse { status, body: serde_json::from_slice(&body).unwrap_or_default() })
        })
    }
}
