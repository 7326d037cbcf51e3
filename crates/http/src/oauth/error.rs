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

impl Error {
    /// Whether the authorization server could not be reached or could not work, which may pass.
    pub fn is_outage(&self) -> bool {
        match self {
            Self::Http(_) | Self::Refused(Refusal::Status(429 | 500..)) => true,
            Self::Refused(Refusal::Explained { status: 429 | 500.., .. }) => true,
            _ => self.has_code(&["server_error", "temporarily_unavailable"]),
        }
    }

    /// Whether a registration may have failed only for the form of the redirect address.
    pub fn may_be_about_redirect(&self) -> bool {
        self.has_code(&["invalid_redirect_uri", "invalid_client_metadata"])
    }

    /// Whether the authorization server refused with one of these values of `error`.
    pub(super) fn has_code(&self, codes: &[&str]) -> bool {
        matches!(self, Self::Refused(Refusal::Explained { code, .. }) if codes.contains(&code.as_str()))
    }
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
    /// `code` is the server's own `error`, and `text` is that with its `error_description`.
    #[error("{text}")]
    Explained { status: u16, code: String, text: String },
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
        let text = reasons.join(": ").chars().take(MAX_REASON_CHARS).collect();
        Self::Explained { status, code: error.unwrap_or_default().to_owned(), text }
    }
}
