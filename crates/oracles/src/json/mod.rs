//! Questions about JSON and JSON Lines.

mod scan;
mod tokens;

use serde::de::IgnoredAny;

use self::scan::{Ending, Keys, Scan};
use self::tokens::Findings;
use crate::answer::{NoAnswer, Result};
use crate::decode::{self, BYTE_ORDER_MARK};
use crate::family::Family;

const DEEP_NESTING: usize = 64;

pub(crate) const JSON: Family = Family {
    manifests: include_str!("../../manifests/json.toml"),
    questions: &[
        ("json.parses", parses),
        ("json.parses-strictly", |file| Ok(str::from_utf8(file).is_ok_and(is_one_value))),
        ("json.has-duplicate-keys", |file| Ok(scan_valid(file, Keys::Compare)?.has_duplicate_keys)),
        ("json.nesting-over-64", is_deeply_nested),
        ("json.has-nonstandard-syntax", |file| Ok(findings(file)?.has_nonstandard_syntax())),
        ("json.has-comments", |file| Ok(findings(file)?.comment)),
        ("json.has-trailing-comma", |file| Ok(findings(file)?.trailing_comma)),
        ("json.has-nan-or-infinity", |file| Ok(findings(file)?.nan_or_infinity)),
        ("json.has-lone-surrogate", |file| Ok(findings(file)?.lone_surrogate)),
        ("json.has-unsafe-number", |file| Ok(findings(file)?.unsafe_number)),
        ("json.truncated", |file| Ok(scan_leniently(file)?.ending == Ending::Truncated)),
        ("json.has-multiple-values", |file| Ok(scan_to_end(file)?.top_level_values > 1)),
        ("json.is-array", is_array),
    ],
};

pub(crate) const JSON_LINES: Family = Family {
    manifests: include_str!("../../manifests/jsonl.toml"),
    questions: &[("jsonl.parses", each_line_parses)],
};

/// `serde_json` skips an ignored value without recursion, so its limit on depth does not apply.
fn is_one_value(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn parses(file: &[u8]) -> Result<bool> {
    decode::refuse_binary(file)?;
    // This question defines 0 to include text in any encoding but UTF-8.
    let Ok(text) = str::from_utf8(file) else { return Ok(false) };
    Ok(is_one_value(text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)))
}

fn each_line_parses(file: &[u8]) -> Result<bool> {
    decode::refuse_binary(file)?;
    let Ok(text) = str::from_utf8(file) else { return Ok(false) };
    Ok(!text.is_empty() && text.lines().all(is_one_value))
}

/// Returns whether the text is made of JSON's arrays and objects, even if lenient or truncated.
pub(crate) fn is_structured_json(text: &str) -> bool {
    text.trim_start().starts_with(['[', '{'])
        && scan::scan(text, Keys::Skip).is_ok_and(|scan| scan.ending != Ending::SyntaxError)
}

fn is_deeply_nested(file: &[u8]) -> Result<bool> {
    let scan = scan_valid(file, Keys::Skip)?;
    if scan.top_level_values > 1 {
        return Err(NoAnswer::Unsupported("several JSON values in a row"));
    }
    Ok(scan.depth > DEEP_NESTING)
}

/// Scans a file that must be whole values in standard JSON, as JSON Lines also is.
fn scan_valid(file: &[u8], keys: Keys) -> Result<Scan> {
    let scan = scan::scan(&decode::plain_text(file)?, keys)?;
    match scan.ending {
        Ending::SyntaxError => Err(NoAnswer::SyntaxError),
        Ending::Truncated => Err(NoAnswer::Unsupported("JSON that is truncated")),
        Ending::Complete if scan.findings.has_nonstandard_syntax() => {
            Err(NoAnswer::Unsupported("JSON in nonstandard syntax"))
        }
        Ending::Complete => Ok(scan),
    }
}

/// Scans a file that may have been cut anywhere, even inside a character.
fn scan_leniently(file: &[u8]) -> Result<Scan> {
    let whole_characters = decode::without_partial_character(file);
    let scan = scan::scan(&decode::plain_text(whole_characters)?, Keys::Skip)?;
    if whole_characters.len() < file.len() && scan.ending != Ending::Truncated {
        return Err(NoAnswer::UnknownEncoding);
    }
    Ok(scan)
}

/// Scans a file to its end. After a syntax error, nothing tells strings from the rest.
fn scan_to_end(file: &[u8]) -> Result<Scan> {
    let scan = scan_leniently(file)?;
    if scan.ending == Ending::SyntaxError {
        return Err(NoAnswer::SyntaxError);
    }
    Ok(scan)
}

fn findings(file: &[u8]) -> Result<Findings> {
    Ok(scan_to_end(file)?.findings)
}

fn is_array(file: &[u8]) -> Result<bool> {
    let scan = scan_to_end(file)?;
    Ok(scan.starts_with_array && scan.top_level_values == 1)
}
