//! OAuth 2.1 as MCP uses it: the code flow with PKCE, and refreshing. Every request blocks.

mod discovery;
mod flow;

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::flow::{Authorization, LoginOptions};
use crate::{
    Client, RequestBuilder, Url, blocking, copy_body, is_private_channel, same_origin_client,
};

const PATIENCE: Duration = Duration::from_secs(30);
const LARGEST_ANSWER: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Http(#[from] crate::Error),
    /// The server has broken the protocol, or may be an impostor.
    #[error("{0}")]
    Unsound(String),
    #[error("the authorization server refused: {0}")]
    Refused(String),
    #[error("the authorization server does not register new clients")]
    NoRegistration,
}

/// All that is kept for one remote addon.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Login {
    pub grant: Option<Tokens>,
    /// The `WWW-Authenticate` of the last refusal, which says what the next login has to ask for.
    pub challenge: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub issuer: String,
    token_endpoint: String,
    resource: String,
    client_id: String,
    client_secret: Option<String>,
    /// Whether the secret goes in the form, and not in a header.
    posts_secret: bool,
    pub scope: String,
    pub access_token: String,
    refresh_token: Option<String>,
    /// In seconds since 1970.
    refresh_at: Option<u64>,
}

/// The remote server, which decides how its authorization server may be reached.
#[derive(Clone, Copy)]
pub struct ResourceServer<'a> {
    pub url: &'a str,
    pub more_roots: Option<&'a [u8]>,
}

impl ResourceServer<'_> {
    /// Only a server that is on this machine itself may name a plain-text address there.
    fn check(&self, what: &str, address: &str) -> Result<Url, Error> {
        let is_safe = |url: &Url| {
            let is_local = url.scheme() == "http"
                && self.url.starts_with("http:")
                && is_private_channel(address);
            (url.scheme() == "https" || is_local) && !url.authority().contains('@')
        };
        Url::parse(address)
            .ok()
            .filter(is_safe)
            .ok_or_else(|| Error::Unsound(format!("{what} is not an https address")))
    }

    /// Returns the status, and the body if it is JSON.
    fn exchange(
        &self,
        request: impl FnOnce(&Client) -> RequestBuilder,
    ) -> Result<(u16, Value), Error> {
        let exchange = async {
            let request =
                request(&same_origin_client(self.more_roots)?).header("accept", "application/json");
            let (mut response, mut body) = (request.timeout(PATIENCE).send().await?, Vec::new());
            copy_body(&mut response, LARGEST_ANSWER, &mut body).await?;
            Ok::<_, crate::Error>((
                response.status().as_u16(),
                serde_json::from_slice(&body).unwrap_or_default(),
            ))
        };
        Ok(blocking(exchange)??)
    }
}

fn refusal(status: u16, answer: &Value) -> Error {
    let said: Vec<_> =
        ["error", "error_description"].iter().filter_map(|key| answer[key].as_str()).collect();
    Error::Refused(if said.is_empty() {
        format!("status {status}")
    } else {
        said.join(": ").chars().take(300).collect()
    })
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

impl Tokens {
    pub fn is_due(&self) -> bool {
        self.refresh_token.is_some() && self.refresh_at.is_some_and(|at| at <= now())
    }

    pub fn refresh(&mut self, server: ResourceServer<'_>) -> Result<(), Error> {
        let token = self
            .refresh_token
            .clone()
            .ok_or_else(|| Error::Refused("it gave no refresh token".into()))?;
        self.redeem(server, &[("grant_type", "refresh_token"), ("refresh_token", &token)])
    }

    fn redeem(&mut self, server: ResourceServer<'_>, fields: &[(&str, &str)]) -> Result<(), Error> {
        let mut form =
            [fields, &[("resource", &*self.resource), ("client_id", &*self.client_id)]].concat();
        form.extend(
            self.client_secret
                .as_deref()
                .filter(|_| self.posts_secret)
                .map(|secret| ("client_secret", secret)),
        );
        let (status, answer) = server.exchange(|client| {
            let request = client.post(&self.token_endpoint).form(&form);
            match self.client_secret.as_deref().filter(|_| !self.posts_secret) {
                Some(secret) => {
                    request.basic_auth(form_encoded(&self.client_id), Some(form_encoded(secret)))
                }
                None => request,
            }
        })?;
        let text = |key: &str| answer[key].as_str().map(str::to_owned);
        let is_usable =
            |token: &String| !token.is_empty() && token.bytes().all(|c| c.is_ascii_graphic());
        self.access_token =
            text("access_token").filter(is_usable).ok_or_else(|| refusal(status, &answer))?;
        self.refresh_token = text("refresh_token").or(self.refresh_token.take());
        self.scope = text("scope").unwrap_or_else(|| self.scope.clone());
        self.refresh_at = answer["expires_in"]
            .as_u64()
            .map(|life| now().saturating_add(life - (life / 10).min(60)));
        Ok(())
    }
}

/// RFC 6749 has a client's name and secret encoded so before they go into a header.
fn form_encoded(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    text.bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}
