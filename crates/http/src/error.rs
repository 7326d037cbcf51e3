//! Why a request failed.

use std::time::Duration;
use std::{fmt, io};

use reqwest::Url;

/// A failed request. No variant holds more of a URL than its host, since the rest may be a secret.
#[derive(thiserror::Error)]
pub enum Error {
    #[error("the address is not a valid URL")]
    BadUrl,
    #[error("its `ca_file` holds no certificate in PEM")]
    BadRoots,
    #[error("the request to {host} failed: {cause}")]
    Transport { host: String, cause: String },
    /// No connection was made, so the server has seen nothing of the request.
    #[error("the request to {host} failed: {cause}")]
    NotConnected { host: String, cause: String },
    #[error("{host} answered {status}")]
    Status { host: String, status: u16, body: String, retry_after: Option<Duration> },
    #[error("the answer is larger than the limit of {0} bytes")]
    TooLarge(u64),
    #[error("the answer from {0} was cut short")]
    CutShort(String),
    #[error("the answer from {0} is not compressed as it says")]
    BadEncoding(String),
    #[error("the header `{0}` has a character that HTTP does not allow")]
    BadHeader(String),
    #[error("could not save the download")]
    Save(#[source] io::Error),
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// Like `from`, but tells a request that was never sent from one that may have arrived.
    pub(crate) fn of_sending(error: reqwest::Error) -> Self {
        let was_never_sent = error.is_connect();
        match Self::from(error) {
            Self::Transport { host, cause } if was_never_sent => Self::NotConnected { host, cause },
            other => other,
        }
    }
}

/// Shows only the message, since the body of an error response may quote the key that was sent.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let host = match error.url() {
            Some(url) => host_of(url),
            None => "the server".to_owned(),
        };
        let error = error.without_url();
        let mut root_cause: &dyn std::error::Error = &error;
        while let Some(source) = root_cause.source() {
            root_cause = source;
        }
        Self::Transport { host, cause: root_cause.to_string() }
    }
}

pub(crate) fn host_of(url: &Url) -> String {
    url.host_str().unwrap_or_default().to_owned()
}
