//! Why a login or a refresh failed.

use std::fmt;

use serde_json::Value;

const MAX_REASON_CHARS: usize = 300;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Http(#[from] crate::error::Error),
    /// A server has broken the protocol, or may be an impostor.
    #[error(transparent)]
    Violation(#[from] Violation),
    #[error("the authorization server refused: {0}")]
    Refused(Refusal),
    #[error("the authorization server does not register new clients")]
    NoRegistration,
}

/// The way in which a server broke the protocol.
#[derive(Debug, thiserror::Error)]
pub enum Violation {
    #[error("{0} is not an https address")]
    NotHttps(UrlRole),
    #[error("its metadata is that of another server")]
    WrongResource,
    #[error("{issuer} publishes no OAuth metadata")]
    NoMetadata { issuer: String },
    #[error("the metadata at {issuer} is that of another issuer")]
    WrongIssuer { issuer: String },
    #[error("{issuer} does not offer PKCE")]
    NoPkce { issuer: String },
    #[error("the answer is not from the authorization server that was asked")]
    WrongCallback,
    #[error("no request can be sent to its `token_endpoint`")]
    UnusableTokenEndpoint,
}

/// What a URL is for. A message names the role, since the URL itself may hold a secret.
#[derive(Debug, Clone, Copy)]
pub enum UrlRole {
    Addon,
    ResourceMetadata,
    AuthorizationServer,
    /// The endpoint under this key of the authorization server's metadata.
    Endpoint(&'static str),
}

impl fmt::Display for UrlRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Addon => f.write_str("the addon's address"),
            Self::ResourceMetadata => f.write_str("its metadata's address"),
            Self::AuthorizationServer => f.write_str("its authorization server"),
            Self::Endpoint(key) => write!(f, "its `{key}`"),
        }
    }
}

/// Why the authorization server gave no client, code or token.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// The server's own `error` and `error_description`.
    #[error("{0}")]
    Explained(String),
    #[error("status {0}")]
    Status(u16),
    #[error("it gave no refresh token")]
    NoRefreshToken,
}

impl Refusal {
    /// Reads an error response (RFC 6749, section 5.2).
    pub(super) fn from_response(status: u16, body: &Value) -> Self {
        Self::new(status, body["error"].as_str(), body["error_description"].as_str())
    }

    pub(super) fn new(status: u16, error: Option<&str>, description: Option<&str>) -> Self {
        let reasons: Vec<_> = [error, description].into_iter().flatten().collect();
        if reasons.is_empty() {
            return Self::Status(status);
        }
        Self::Explained(reasons.join(": ").chars().take(MAX_REASON_CHARS).collect())
    }
}
