//! Credentials that are known by their place, in a URL or in an `Authorization` header.

use std::ops::Range;

use crate::span::Span;
use crate::tokens::{rule_of_token, token_at_start};
use crate::values::{is_placeholder, is_reference, looks_random};
use crate::words::run_end;

const MAX_AUTHORITY_BYTES: usize = 512;
const MIN_TOKEN_IN_URL_BYTES: usize = 20;
/// How the schemes of databases and message queues end.
const DATABASE_SCHEMES: &[&str] = &[
    "postgres",
    "postgresql",
    "mysql",
    "mariadb",
    "mongodb",
    "+srv",
    "redis",
    "rediss",
    "amqp",
    "amqps",
];

/// How far before a scheme such as `Bearer` the header's name may start.
const MAX_BYTES_BEFORE_SCHEME: usize = 20;
const MIN_CREDENTIAL_IN_HEADER_BYTES: usize = 8;
const MIN_BEARER_TOKEN_BYTES: usize = 16;

/// Finds the password in `scheme://user:password@host`, given the place of the `://`.
pub(crate) fn in_url(text: &str, separator: Range<usize>) -> Option<Span> {
    let login_start = separator.end;
    let rest = &text[login_start..text.floor_char_boundary(login_start + MAX_AUTHORITY_BYTES)];
    let authority = rest.split(|c: char| c.is_whitespace() || "/\"'`<>".contains(c)).next()?;
    let (login, _host) = authority.rsplit_once('@')?;
    let Some((user, password)) = login.split_once(':') else {
        return token_as_user(login, login_start);
    };
    // The URL may have ended before the `@`, as in `http://host:8080,me@example.org`.
    let url_ends_sooner = user.contains(['?', '#', ',']) || is_port_and_more(password);
    if password.is_empty() || url_ends_sooner || is_reference(password) {
        return None;
    }
    let through_scheme = &text[..separator.start];
    let is_database = DATABASE_SCHEMES.iter().any(|scheme| through_scheme.ends_with(scheme));
    let rule = if is_database { "db_url" } else { "url_credentials" };
    let start = login_start + user.len() + ":".len();
    Some(Span { range: start..start + password.len(), rule })
}

/// Returns the token in `scheme://token@host`, unless `login` reads as a user's name.
fn token_as_user(login: &str, start: usize) -> Option<Span> {
    let is_token = looks_random(login, MIN_TOKEN_IN_URL_BYTES)
        && !login.contains(['.', '?', ','])
        && !is_placeholder(login);
    if !is_token {
        return None;
    }
    let rule = token_at_start(login).map_or("url_credentials", |token| token.rule);
    Some(Span { range: start..start + login.len(), rule })
}

/// Whether the text starts with a number and then a character that ends a URL's port.
fn is_port_and_more(text: &str) -> bool {
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    after_digits.len() < text.len() && after_digits.starts_with([',', ';', '?', '|', ')'])
}

/// Finds the token after `Bearer `. The trigger lacks the `B`, so that it matches `bearer ` too.
pub(crate) fn after_bearer(text: &str, trigger: Range<usize>) -> Option<Span> {
    if !text[..trigger.start].ends_with(['B', 'b']) {
        return None;
    }
    let credential = credential_at(text, trigger.end);
    let min_bytes = if follows_header_name(text, trigger.start) {
        MIN_CREDENTIAL_IN_HEADER_BYTES
    } else {
        MIN_BEARER_TOKEN_BYTES
    };
    if !looks_random(credential, min_bytes) {
        return None;
    }
    credential_span(credential, trigger.end)
}

/// Finds the credential after `Basic ` or `Token `. Both are common words, so they count only in
/// an `Authorization` header, and only if what follows is not another word.
pub(crate) fn after_other_scheme(text: &str, scheme: Range<usize>) -> Option<Span> {
    if !follows_header_name(text, scheme.start) {
        return None;
    }
    let credential = credential_at(text, scheme.end);
    let is_word = credential.chars().skip(1).all(char::is_lowercase);
    if credential.len() < MIN_CREDENTIAL_IN_HEADER_BYTES || is_word {
        return None;
    }
    credential_span(credential, scheme.end)
}

fn follows_header_name(text: &str, at: usize) -> bool {
    let earliest = text.floor_char_boundary(at.saturating_sub(MAX_BYTES_BEFORE_SCHEME));
    text[earliest..at].to_ascii_lowercase().contains("authorization")
}

/// The run of a credential's characters at `start`, without the full stop that ends a sentence.
fn credential_at(text: &str, start: usize) -> &str {
    text[start..run_end(text, start, b"-._~+/=")].trim_end_matches('.')
}

fn credential_span(credential: &str, start: usize) -> Option<Span> {
    if is_placeholder(credential) {
        return None;
    }
    let rule = rule_of_token(credential).unwrap_or("authorization");
    Some(Span { range: start..start + credential.len(), rule })
}
