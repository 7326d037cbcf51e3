//! What a remote server sends around its messages: content codings, cookies and OAuth tokens.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use stockade_http::for_fuzzing::{cookie_header, decode, standard_token_response};
use stockade_http::{HeaderValue, Url};

use crate::target::{Outcome, Target, chunk_length, text_seeds};

pub(crate) const CODINGS: Target =
    Target { name: "codings", check: check_codings, seeds: codings_seeds };

const MAX_DECODED_BYTES: usize = 64 * 1024;

fn codings_seeds() -> Vec<Vec<u8>> {
    let text = b"data: an event, an event, an event, and more of the same event\n\n";
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    let mut zlib = ZlibEncoder::new(Vec::new(), Compression::best());
    let mut bare = DeflateEncoder::new(Vec::new(), Compression::best());
    for encoder in [&mut gzip as &mut dyn Write, &mut zlib, &mut bare] {
        encoder.write_all(text).unwrap();
    }
    // A brotli stream that stores five bytes as they are.
    let brotli = b"\x0b\x02\x80event\x03".into();
    let zstd = compress_to_vec(&text[..], CompressionLevel::Fastest);
    vec![gzip.finish().unwrap(), zlib.finish().unwrap(), bare.finish().unwrap(), brotli, zstd]
}

/// A body that arrives at once stays within the limit, and decodes to the same bytes in pieces.
fn check_codings(input: &[u8]) -> Outcome {
    let mut is_decoded = false;
    for coding in ["gzip", "deflate", "br", "zstd"] {
        let Ok(whole) = decode(coding, [input].into_iter(), MAX_DECODED_BYTES) else { continue };
        assert!(whole.len() <= MAX_DECODED_BYTES);
        if let Ok(cut) = decode(coding, input.chunks(chunk_length(input)), MAX_DECODED_BYTES) {
            assert_eq!(cut, whole, "{coding}");
        }
        is_decoded |= !whole.is_empty();
    }
    Outcome::accepted_if(is_decoded)
}

pub(crate) const CREDENTIALS: Target =
    Target { name: "credentials", check: check_credentials, seeds: credentials_seeds };

fn credentials_seeds() -> Vec<Vec<u8>> {
    text_seeds(&[
        "a=\"1\"; Path=/; Domain=a.test; Secure\nb=2; Max-Age=60; HttpOnly; SameSite=Lax",
        "a=1; Expires=Fri, 01-Jan-9999 00:00:01 GMT\nb=2; Domain=b.test\nb=; Max-Age=0",
        r#"{"access_token":"a.b","expires_in":"3599.5","refresh_token":"c","scope":"d e"}"#,
    ])
}

fn check_credentials(input: &[u8]) -> Outcome {
    let has_cookie = check_cookies(input) == Outcome::Accepted;
    let has_token = check_token(input) == Outcome::Accepted;
    Outcome::accepted_if(has_cookie || has_token)
}

/// No cookie goes to another site.
fn check_cookies(input: &[u8]) -> Outcome {
    let lines = input.split(|byte| *byte == b'\n');
    let lines: Vec<_> = lines.filter_map(|line| HeaderValue::from_bytes(line).ok()).collect();
    let server = Url::parse("https://mcp.a.test/v1/mcp").unwrap();
    let stranger = Url::parse("https://mcp.a.example/v1/mcp").unwrap();
    assert_eq!(cookie_header(&lines, &server, &stranger), None);
    Outcome::accepted_if(cookie_header(&lines, &server, &server).is_some())
}

/// A token that is accepted is one word of a header.
fn check_token(input: &[u8]) -> Outcome {
    let response = serde_json::from_slice(input).unwrap_or_default();
    let Some(standard) = standard_token_response(&response) else { return Outcome::Rejected };
    let token = standard["access_token"].as_str().unwrap();
    assert!(HeaderValue::from_str(token).is_ok() && !token.contains(char::is_whitespace));
    assert_eq!(standard_token_response(&standard).unwrap()["access_token"], token);
    Outcome::Accepted
}
