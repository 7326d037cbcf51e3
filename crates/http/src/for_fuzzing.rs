//! Readers of what a server sends, which are public only so that they can be fuzzed.

use std::io;

use reqwest::Url;
use reqwest::header::{HeaderValue, SET_COOKIE};

use crate::CookieJar;
use crate::decoder::{Coding, Decoder};
pub use crate::oauth::token_endpoint::to_standard_form as standard_token_response;

/// Undoes the content coding of a body that arrives in these pieces.
pub fn decode<'a>(
    coding: &str,
    pieces: impl Iterator<Item = &'a [u8]>,
    limit: usize,
) -> io::Result<Vec<u8>> {
    let coding = Coding::named(coding).ok_or(io::ErrorKind::Unsupported)?;
    let mut decoder = Decoder::Waiting { coding, limit };
    let mut body = Vec::new();
    for piece in pieces {
        body.extend(decoder.feed(piece)?);
    }
    body.extend(decoder.finish()?);
    Ok(body)
}

/// The `Cookie` header for `to`, once `from` has sent these `Set-Cookie` headers.
pub fn cookie_header(lines: &[HeaderValue], from: &Url, to: &Url) -> Option<HeaderValue> {
    let jar = CookieJar::default();
    jar.store(from, &lines.iter().map(|line| (SET_COOKIE, line.clone())).collect());
    jar.header_for(to, None)
}
