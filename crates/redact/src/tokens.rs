//! Tokens that have a format of their own, such as `ghp_…` and JSON Web Tokens.

use std::ops::Range;

use self::Shape::{AwsKey, GoogleKey, MinLength};
use crate::span::Span;
use crate::words::{is_inside_word, run_end};

/// How every JSON Web Token starts: `{"` and a letter, in base64.
pub(crate) const JWT_PREFIX: &str = "eyJ";
const MIN_JWT_BYTES: usize = 36;
/// The characters of base64url, besides letters and digits.
const BASE64_URL_SYMBOLS: &[u8] = b"_-";

/// The format of a token that is a fixed prefix and then a *body* of random characters.
pub(crate) struct TokenFormat {
    rule: &'static str,
    pub(crate) prefixes: &'static [&'static str],
    /// What the body may hold besides letters and digits.
    symbols: &'static [u8],
    shape: Shape,
}

/// What a token's body must be like. The prefixes of AWS and Google also turn up in base64 data,
/// so only an exact shape tells their keys from such data.
enum Shape {
    MinLength(usize),
    AwsKey,
    GoogleKey,
}

const fn token(
    rule: &'static str,
    prefixes: &'static [&'static str],
    symbols: &'static [u8],
    shape: Shape,
) -> TokenFormat {
    TokenFormat { rule, prefixes, symbols, shape }
}

/// The known formats. The first prefix that matches wins, so `sk-ant-` must come before `sk-`.
pub(crate) const FORMATS: &[TokenFormat] = &[
    token("aws_key", &["AKIA", "ASIA"], b"", AwsKey),
    token("github_token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], b"", MinLength(20)),
    token("github_fine_grained", &["github_pat_"], b"_", MinLength(22)),
    token("gitlab_pat", &["glpat-", "glrt-"], b"_-", MinLength(20)),
    token("anthropic_key", &["sk-ant-"], b"_-", MinLength(20)),
    token("openai_key", &["sk-proj-", "sk-svcacct-", "sk-admin-", "sk-or-"], b"_-", MinLength(20)),
    token("openai_key", &["sk-"], b"", MinLength(20)),
    token(
        "stripe_key",
        &["sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"],
        b"",
        MinLength(16),
    ),
    token(
        "slack_token",
        &["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"],
        b"-",
        MinLength(16),
    ),
    token("google_key", &["AIza"], b"_-", GoogleKey),
    token("npm_token", &["npm_"], b"", MinLength(30)),
    token("pypi_token", &["pypi-AgE"], b"_-", MinLength(40)),
    token("huggingface_token", &["hf_"], b"", MinLength(30)),
    token("google_oauth", &["ya29.", "GOCSPX-"], b"_-", MinLength(24)),
    token("sendgrid_key", &["SG."], b"_-.", MinLength(60)),
    token("vault_token", &["hvs."], b"_-", MinLength(24)),
    token("vendor_token", &["gsk_", "xai-", "dop_v1_", "shpat_"], b"", MinLength(32)),
    token("slack_webhook", &["hooks.slack.com/services/"], b"/", MinLength(30)),
    token("pack_token", &["ctxp_", "ctxr_"], b"_-", MinLength(20)),
    token("private_key", &["AGE-SECRET-KEY-1"], b"", MinLength(40)),
];

impl TokenFormat {
    /// Returns the token that starts with the prefix at `prefix`, if the rest fits this format.
    pub(crate) fn token_at(&self, text: &str, prefix: Range<usize>) -> Option<Span> {
        if is_inside_word(text, prefix.start) {
            return None;
        }
        let end = run_end(text, prefix.end, self.symbols);
        let body = &text[prefix.end..end];
        let has_shape = match self.shape {
            MinLength(min_length) => body.len() >= min_length,
            AwsKey => body.len() == 16 && !body.contains(|c: char| c.is_ascii_lowercase()),
            GoogleKey => body.len() == 35 && !text[end..].starts_with(['+', '/']),
        };
        has_shape.then_some(Span { range: prefix.start..end, rule: self.rule })
    }
}

/// Finds `HEADER.PAYLOAD.SIGNATURE`, given the place of its [`JWT_PREFIX`].
pub(crate) fn json_web_token(text: &str, prefix: Range<usize>) -> Option<Span> {
    if is_inside_word(text, prefix.start) || text[..prefix.start].ends_with('_') {
        return None;
    }
    let header_end = run_end(text, prefix.end, BASE64_URL_SYMBOLS);
    // The payload is a JSON object too, so it starts as the header does.
    if !text[header_end..].starts_with(".ey") {
        return None;
    }
    let payload_end = run_end(text, header_end + 1, BASE64_URL_SYMBOLS);
    if !text[payload_end..].starts_with('.') {
        return None;
    }
    let range = prefix.start..run_end(text, payload_end + 1, BASE64_URL_SYMBOLS);
    (range.len() >= MIN_JWT_BYTES).then_some(Span { range, rule: "jwt" })
}

/// Returns the token that `text` starts with, if the token has a known format.
pub(crate) fn token_at_start(text: &str) -> Option<Span> {
    for format in FORMATS {
        if let Some(prefix) = format.prefixes.iter().find(|prefix| text.starts_with(**prefix))
            && let Some(token) = format.token_at(text, 0..prefix.len())
        {
            return Some(token);
        }
    }
    if text.starts_with(JWT_PREFIX) { json_web_token(text, 0..JWT_PREFIX.len()) } else { None }
}

/// Returns the token's rule, if all of `value` is one token of a known format.
pub(crate) fn rule_of_token(value: &str) -> Option<&'static str> {
    let token = token_at_start(value)?;
    (token.range.end == value.len()).then_some(token.rule)
}
