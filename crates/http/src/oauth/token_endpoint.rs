//! Requests tokens. The `oauth2` crate writes each request and reads its response, and Stockade's
//! own client carries both.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use oauth2::basic::{BasicClient, BasicRequestTokenError, BasicTokenResponse};
use oauth2::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, PkceCodeVerifier, RedirectUrl, RefreshToken, RequestTokenError, TokenUrl,
};
use reqwest::Method;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue};
use serde_json::{Value, json};

use super::error::{Error, Refusal, Violation};
use super::registration::ClientCredentials;
use super::resource_server::ResourceServer;
use crate::error::Error as HttpError;

/// A client of which only the token endpoint is known.
type TokenClient =
    BasicClient<EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

/// An authorization server's token endpoint, as one client uses it for one resource.
pub(super) struct TokenEndpoint<'a> {
    pub(super) server: ResourceServer<'a>,
    pub(super) url: &'a str,
    pub(super) credentials: &'a ClientCredentials,
    pub(super) resource: &'a str,
}

impl TokenEndpoint<'_> {
    pub(super) fn exchange_code(
        &self,
        code: AuthorizationCode,
        verifier: PkceCodeVerifier,
        redirect_uri: RedirectUrl,
    ) -> Result<BasicTokenResponse, Error> {
        self.client()?
            .set_redirect_uri(redirect_uri)
            .exchange_code(code)
            .set_pkce_verifier(verifier)
            .add_extra_param("resource", self.resource)
            .request(&|request| self.send(request))
            .map_err(request_error)
    }

    pub(super) fn refresh(&self, token: &RefreshToken) -> Result<BasicTokenResponse, Error> {
        self.client()?
            .exchange_refresh_token(token)
            .add_extra_param("resource", self.resource)
            .request(&|request| self.send(request))
            .map_err(request_error)
    }

    fn client(&self) -> Result<TokenClient, HttpError> {
        let ClientCredentials { client_id, client_secret, posts_secret } = self.credentials;
        let url = TokenUrl::new(self.url.to_owned()).map_err(|_| HttpError::BadUrl)?;
        let auth_type = if *posts_secret { AuthType::RequestBody } else { AuthType::BasicAuth };
        let mut client = BasicClient::new(ClientId::new(client_id.clone()))
            .set_token_uri(url)
            .set_auth_type(auth_type);
        if let Some(secret) = client_secret {
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        Ok(client)
    }

    /// Sends a request for `oauth2`.
    fn send(&self, request: HttpRequest) -> Result<HttpResponse, Error> {
        let (head, body) = request.into_parts();
        let mut headers = head.headers;
        let result = self.post(headers.clone(), body.clone());
        // RFC 6749 has the id and the secret percent-encoded inside the header. The TypeScript SDK
        // does not encode them, so there are servers that do not decode them.
        if result.as_ref().is_err_and(|error| error.has_code(&["invalid_client"]))
            && let Some(unencoded) = self.unencoded_basic_header()
            && headers.get(AUTHORIZATION).is_some_and(|sent| sent != unencoded)
        {
            headers.insert(AUTHORIZATION, unencoded);
            return self.post(headers, body);
        }
        result
    }

    fn unencoded_basic_header(&self) -> Option<HeaderValue> {
        let secret = self.credentials.client_secret.as_ref()?;
        let pair = BASE64_STANDARD.encode(format!("{}:{secret}", self.credentials.client_id));
        format!("Basic {pair}").parse().ok()
    }

    /// Only the presence of a usable access token tells success from failure, since real servers
    /// send errors under status 200 and JSON under any content type.
    fn post(&self, headers: HeaderMap, body: Vec<u8>) -> Result<HttpResponse, Error> {
        let response = self
            .server
            .request_json(Method::POST, self.url, |post| post.headers(headers).body(body))?;
        match to_standard_form(&response.body) {
            Some(tokens) => Ok(HttpResponse::new(tokens.to_string().into_bytes())),
            None => Err(Error::Refused(Refusal::from_response(response.status, &response.body))),
        }
    }
}

/// Rewrites a token response in the strict form that `oauth2` accepts, or returns `None` if the
/// response has no usable access token. A member of the wrong type counts as missing. `token_type`
/// is ignored, since some servers leave it out and MCP uses only bearer tokens.
pub fn to_standard_form(response: &Value) -> Option<Value> {
    let access_token = response["access_token"].as_str()?;
    if !fits_in_header(access_token) {
        return None;
    }
    Some(json!({
        "access_token": access_token,
        "token_type": "bearer",
        "expires_in": seconds_in(&response["expires_in"]),
        "refresh_token": response["refresh_token"].as_str().filter(|token| !token.is_empty()),
        "scope": response["scope"].as_str().filter(|scope| !scope.is_empty()),
    }))
}

/// Some servers give a lifetime as a string, or with a fraction.
fn seconds_in(lifetime: &Value) -> Option<u64> {
    if let Some(seconds) = lifetime.as_u64() {
        return Some(seconds);
    }
    let seconds = lifetime.as_f64().or_else(|| lifetime.as_str()?.trim().parse().ok())?;
    (seconds >= 1.0).then_some(seconds as u64)
}

fn fits_in_header(token: &str) -> bool {
    !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic())
}

fn request_error(error: BasicRequestTokenError<Error>) -> Error {
    match error {
        RequestTokenError::Request(error) => error,
        // `oauth2` sees only well-formed responses, so it can fail only to build the request.
        _ => Violation::UnusableTokenEndpoint.into(),
    }
}
