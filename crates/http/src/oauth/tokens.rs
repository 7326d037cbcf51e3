//! What a login yields and the login file stores.

use std::fmt;
use std::time::SystemTime;

use oauth2::basic::BasicTokenResponse;
use oauth2::{RefreshToken, TokenResponse};
use serde::{Deserialize, Serialize};

use super::error::{Error, Refusal};
use super::registration::ClientCredentials;
use super::resource_server::ResourceServer;
use super::token_endpoint::TokenEndpoint;

/// A token is refreshed a tenth of its lifetime before it expires, but no earlier than this.
const MAX_REFRESH_MARGIN_SECS: u64 = 60;
/// The refusals of a refresh that only a new login can overcome.
const FINAL_REFUSALS: [&str; 3] = ["invalid_grant", "invalid_client", "unauthorized_client"];

/// All that is stored for one remote addon.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Login {
    #[serde(rename = "grant")]
    pub tokens: Option<Tokens>,
    /// The `WWW-Authenticate` header of the last refusal, which says what the next login has to
    /// ask for.
    pub challenge: Option<String>,
}

/// An access token, and all that is needed to refresh it.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tokens {
    pub issuer: String,
    pub(super) token_endpoint: String,
    pub(super) resource: String,
    #[serde(flatten)]
    pub(super) credentials: ClientCredentials,
    pub scope: String,
    pub access_token: String,
    pub(super) refresh_token: Option<String>,
    /// When to refresh the access token, in seconds since 1970.
    pub(super) refresh_at: Option<u64>,
}

impl Tokens {
    /// Whether the access token is about to expire, and can be refreshed.
    pub fn needs_refresh(&self) -> bool {
        self.refresh_token.is_some() && self.refresh_at.is_some_and(|time| time <= unix_time())
    }

    /// A refresh token that the issuer refuses for good is dropped, so that it is not sent again.
    pub fn refresh(&mut self, server: ResourceServer<'_>) -> Result<(), Error> {
        let Some(token) = self.refresh_token.clone() else {
            return Err(Error::Refused(Refusal::NoRefreshToken));
        };
        match self.endpoint(server).refresh(&RefreshToken::new(token)) {
            Ok(response) => {
                self.update(&response);
                Ok(())
            }
            Err(error) => {
                if error.has_code(&FINAL_REFUSALS) && !error.is_outage() {
                    self.refresh_token = None;
                }
                Err(error)
            }
        }
    }

    pub(super) fn endpoint<'a>(&'a self, server: ResourceServer<'a>) -> TokenEndpoint<'a> {
        TokenEndpoint {
            server,
            url: &self.token_endpoint,
            credentials: &self.credentials,
            resource: &self.resource,
        }
    }

    /// Takes the new tokens. The refresh token and the scope stay if the response has none.
    pub(super) fn update(&mut self, response: &BasicTokenResponse) {
        self.access_token = response.access_token().secret().clone();
        if let Some(token) = response.refresh_token() {
            self.refresh_token = Some(token.secret().clone());
        }
        if let Some(scopes) = response.scopes() {
            let scopes: Vec<_> = scopes.iter().map(|scope| scope.as_str()).collect();
            self.scope = scopes.join(" ");
        }
        self.refresh_at = response.expires_in().map(|lifetime| refresh_time(lifetime.as_secs()));
    }
}

/// Leaves out both tokens and the client's secret.
impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tokens")
            .field("issuer", &self.issuer)
            .field("scope", &self.scope)
            .field("refresh_at", &self.refresh_at)
            .finish_non_exhaustive()
    }
}

fn refresh_time(lifetime_secs: u64) -> u64 {
    let margin = (lifetime_secs / 10).min(MAX_REFRESH_MARGIN_SECS);
    unix_time().saturating_add(lifetime_secs - margin)
}

fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use static_assertions::assert_not_impl_any;

    use super::*;

    assert_not_impl_any!(ClientCredentials: fmt::Debug, fmt::Display);

    #[test]
    fn a_stored_login_is_written_back_as_it_was_read() {
        let stored = concat!(
            r#"{"grant":{"issuer":"https://a.test","token_endpoint":"https://a.test/token","#,
            r#""resource":"https://b.test/mcp","client_id":"c","client_secret":"s","#,
            r#""posts_secret":true,"scope":"read","access_token":"a","refresh_token":null,"#,
            r#""refresh_at":1},"challenge":"Bearer"}"#,
        );
        let login: Login = serde_json::from_str(stored).unwrap();
        assert_eq!(serde_json::to_string(&login).unwrap(), stored);

        let sparse: Login = serde_json::from_str(r#"{"grant":{"unknown":1}}"#).unwrap();
        assert_eq!(sparse.tokens, Some(Tokens::default()));
    }
}
