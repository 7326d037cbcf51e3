//! Judges whether a text of an entry is a secret.

use percent_encoding::percent_decode_str;
use stockade_redact::{Redactor, is_secret_name};
use stockade_types::env_reference::split_after_origin;

/// The last words of the names whose values look random and are no secret, as in `--tenant-id`.
const IDENTIFIER_WORDS: &[&str] = &[
    "id",
    "ids",
    "uuid",
    "ref",
    "rev",
    "commit",
    "sha",
    "sha256",
    "hash",
    "tenant",
    "project",
    "org",
    "organization",
    "subscription",
    "account",
    "address",
    "team",
    "workspace",
    "database",
];
/// The shortest text that is taken for a token by its looks alone.
const MIN_TOKEN_LENGTH: usize = 20;
/// No word of any language is this long.
const LONGER_THAN_WORDS: usize = 40;
/// A name with a version changes between letters and digits less often than this.
const MIN_RANDOM_CHANGES: usize = 4;

/// Whether the redactor would mask part of the text.
pub fn looks_like_secret(text: &str) -> bool {
    Redactor::default().text(text) != text
}

/// Whether a word assigns a secret, as `API_TOKEN=…`, `X-Api-Key: …` and `{"apiKey":"…"}` do.
pub fn assigns_secret(word: &str) -> bool {
    let is_name_character = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    // In a path or in an image's name, as in `ghcr.io/acme/token:latest`, a colon assigns nothing.
    let may_be_path = word.contains(['/', '@']) && !word.starts_with(['-', '{']);

    for (index, _) in word.match_indices(['=', ':']) {
        let before = word[..index].trim_end_matches(['"', ' ']);
        let name = before.rsplit(|c| !is_name_character(c)).next().unwrap_or_default();
        let value = word[index + 1..].trim_start_matches(['"', ' ']);
        // A path, a placeholder or a nested object is not the secret itself.
        let is_literal = !value.is_empty() && !value.starts_with(['/', '~', '{']);
        if is_secret_name(name) && is_literal && (!may_be_path || word.starts_with(name)) {
            return true;
        }
    }
    false
}

/// Whether a value looks like a generated key, and its flag or variable does not say otherwise.
pub fn is_unnamed_key(name: &str, value: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last_word = name.rsplit(['-', '_']).next().unwrap_or_default();
    let names_identifier = IDENTIFIER_WORDS.contains(&last_word);
    if value.starts_with("http://") || value.starts_with("https://") {
        return has_token(split_after_origin(value).1);
    }
    !names_identifier && is_random_token(value)
}

/// Whether the whole text could be a key in hexadecimal, Base64 or the like, with or without a
/// prefix such as `napi_`.
pub fn is_random_token(text: &str) -> bool {
    let is_token_character = |c: char| c.is_ascii_alphanumeric() || "-_+/=.:".contains(c);
    let looks_like_path =
        text.starts_with(['/', '.', '-']) || (text.contains('/') && text.contains('.'));
    if looks_like_path || !text.chars().all(is_token_character) {
        return false;
    }
    // Base64 has separators of its own, which leave only short runs between them.
    let has_both_cases = text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
    let mut runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    is_uuid(text) || runs.any(is_random_run) || (has_both_cases && changes_often(text))
}

fn is_random_run(run: &str) -> bool {
    let is_long_hex = run.len() >= 32 && run.chars().all(|c| c.is_ascii_hexdigit());
    run.len() >= LONGER_THAN_WORDS || is_long_hex || changes_often(run)
}

fn changes_often(text: &str) -> bool {
    let is_change = |pair: &&[u8]| {
        pair.iter().any(u8::is_ascii_digit) && pair.iter().any(u8::is_ascii_alphabetic)
    };
    text.len() >= MIN_TOKEN_LENGTH
        && text.as_bytes().windows(2).filter(is_change).count() >= MIN_RANDOM_CHANGES
}

fn is_uuid(text: &str) -> bool {
    text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
}

/// Whether a parameter with a value is named like a secret, or any part looks like a token.
pub fn has_token(path_and_query: &str) -> bool {
    let (path, query) = path_and_query.split_once('?').unwrap_or((path_and_query, ""));
    let is_secret_parameter = |pair: &str| {
        let (name, value) = pair.split_once('=').unwrap_or(("", pair));
        (is_secret_name(name) && !value.is_empty()) || part_has_token(name, value)
    };
    path.split('/').any(|part| part_has_token("", part))
        || query.split('&').any(is_secret_parameter)
}

/// The part is decoded first, since the digits of `%2C` would make any list look random.
fn part_has_token(name: &str, encoded: &str) -> bool {
    let has_many_digits = |item: &str| {
        name.is_empty() && item.len() >= 24 && item.matches(char::is_numeric).count() >= 6
    };
    let decoded = percent_decode_str(encoded).decode_utf8_lossy();
    decoded
        .split([',', ' ', ';', '|'])
        .any(|item| (!item.contains("://") && is_unnamed_key(name, item)) || has_many_digits(item))
}

/// Whether a value only turns something on or off, as in `REQUIRE_AUTH=true`.
pub fn is_switch(value: &str) -> bool {
    ["", "0", "1", "true", "false"].contains(&value.to_lowercase().as_str())
}

/// The name of the secret that holds a header's value.
pub fn header_secret_name(header: &str) -> String {
    header.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// Splits a header's value after a word such as `Bearer`, which is no part of the secret.
pub fn split_auth_scheme(value: &str) -> (&str, &str) {
    match value.split_once(' ') {
        Some((scheme, _)) if scheme.chars().all(|c| c.is_ascii_alphabetic()) => {
            value.split_at(scheme.len() + 1)
        }
        _ => ("", value),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_told_from_names_paths_and_identifiers() {
        let long = format!("napi_{}1234", "x".repeat(60));
        let hex = "0f3a9c27d41e8b65a0c9f1d2e3b4a596";
        for key in [&long, hex, "Zk3-Vq9_Lm2+Xw7/Rt5pB8n=", "123e4567-e89b-12d3-a456-426614174000"]
        {
            assert!(is_unnamed_key("start", key), "{key}");
        }
        for (name, value) in [
            ("--tenant-id", hex),
            ("GIT_COMMIT", hex),
            ("--model", "text-embedding-3-small-2024-08-06"),
            ("--model", "Meta-Llama-3.1-70B-Instruct"),
            ("-m", "awslabs.s3_tables_mcp_server.server"),
            ("", "build/0f3a9c27d41e8b65a0c9f1d2e3b4a596/main.js"),
            ("", "1098765432109876543210"),
        ] {
            assert!(!is_unnamed_key(name, value), "{value}");
        }
    }

    #[test]
    fn an_address_is_judged_after_decoding() {
        for (text, expected) in [
            ("/mcp?groups=alpha%2Cbravo%2Ccharlie%2Cdelta", false),
            ("/mcp?tools=list_v2,create_v2,update_v2,delete_v2", false),
            ("/team%20docs%20and%20other%20notes/mcp", false),
            ("/servers/our-documentation-server-2024/mcp", false),
            ("/mcp?project_ref=a1b2c3d4e5f6g7h8i9j0&api_key=", false),
            ("/mcp?api_key=short", true),
            ("/mcp?c=Zk3Vq9Lm2%2BXw7Rt5pB8nQ1%3D", true),
            ("/s/123e4567-e89b-12d3-a456-426614174000/mcp", true),
        ] {
            assert_eq!(has_token(text), expected, "{text}");
        }
    }
}
