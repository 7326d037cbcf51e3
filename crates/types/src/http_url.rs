//! An `http://` or `https://` address.

use std::fmt;
use std::str::FromStr;

use stockade_document::{Problem, stored_as_text};
use url::Url;

use crate::hosts::HostRule;

/// How a reference to a stored secret starts. The secret's name and `}` follow.
const SECRET_REFERENCE: &str = "{secret:";

/// An address that the `url` crate accepts, kept as it was written.
///
/// The written form is what an approval's hash covers, and it may hold `{secret:NAME}`, which is
/// filled in only when Stockade connects.
#[derive(Clone, PartialEq, Eq)]
pub struct HttpUrl {
    written: String,
    endpoint: Option<HostRule>,
}

impl HttpUrl {
    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub fn is_https(&self) -> bool {
        self.written.starts_with("https://")
    }

    /// A copy for a screen or a report, whose text has been through `mask`.
    pub fn masked(&self, mask: impl FnOnce(&str) -> String) -> Self {
        Self { written: mask(&self.written), endpoint: self.endpoint.clone() }
    }

    /// The host and port that a request goes to. `None` if a secret supplies part of either, or if
    /// no host rule could name them.
    pub fn endpoint(&self) -> Option<&HostRule> {
        self.endpoint.as_ref()
    }
}

impl FromStr for HttpUrl {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        let not_an_address = || Problem::new("not an http:// or https:// address");
        let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
        let rest = rest.ok_or_else(not_an_address)?;
        // The parser would repair these mistakes, and the user would approve another address than
        // the one on the screen.
        if rest.starts_with('/') || text.contains(|c: char| c.is_whitespace() || c.is_control()) {
            return Err(not_an_address());
        }
        let parse = |digit| {
            Url::parse(&with_secrets_as(text, digit))
                .map_err(|error| not_an_address().with_hint(format!("correct it: {error}")))
        };
        // If two values for the secrets lead to two endpoints, then a secret chooses the endpoint.
        let first = HostRule::of_url(&parse('1')?);
        let second = HostRule::of_url(&parse('2')?);
        let endpoint = if first == second { first } else { None };
        Ok(Self { written: text.to_owned(), endpoint })
    }
}

/// Replaces each reference to a secret with a digit, which is valid in every part of an address.
fn with_secrets_as(text: &str, digit: char) -> String {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, reference)) = rest.split_once(SECRET_REFERENCE)
        && let Some((_, after)) = reference.split_once('}')
    {
        filled.push_str(before);
        filled.push(digit);
        rest = after;
    }
    filled + rest
}

impl fmt::Display for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// Shows only the endpoint, since the rest of an address may hold a key.
impl fmt::Debug for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpUrl").field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}

stored_as_text!(HttpUrl);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_endpoint_is_where_the_http_client_would_connect() {
        for (written, endpoint) in [
            ("https://Example.org/mcp?k={secret:KEY}", Some("example.org")),
            ("http://me:{secret:KEY}@example.org", Some("example.org:80")),
            ("https://example.org\\@other.example/", Some("example.org")),
            ("http://0x7f.1:8080/", Some("127.0.0.1:8080")),
            ("https://example.org:0/", None),
            ("https://{secret:TEAM}.example.org/", None),
            ("https://example.org:{secret:PORT}/", None),
        ] {
            let url: HttpUrl = written.parse().unwrap();
            assert_eq!(url.endpoint().map(ToString::to_string).as_deref(), endpoint, "{written}");
            assert_eq!(url.to_string(), written);
            assert!(!format!("{url:?}").contains("secret"));
        }
    }

    #[test]
    fn what_is_no_http_address_is_refused() {
        for text in ["ftp://h", "https://", "https:///h", "https://?a", "http://h /", "http://h:x"]
        {
            assert!(text.parse::<HttpUrl>().is_err(), "{text}");
        }
    }
}
