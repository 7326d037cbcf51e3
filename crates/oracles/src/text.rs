//! Questions about plain text.

use encoding_rs::Encoding;

use crate::answer::Result;
use crate::family::Family;
use crate::{decode, search};

pub(crate) const TEXT: Family = Family {
    manifests: include_str!("../manifests/text.toml"),
    questions: &[
        ("text.contains", contains),
        ("text.has-bom", has_bom),
        ("text.has-mixed-line-endings", has_mixed_line_endings),
    ],
};

fn contains(file: &[u8]) -> Result<bool> {
    let text = decode::plain_text(file)?;
    let needle = search::needle()?;
    let line_numbers: Vec<usize> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| line.contains(&needle))
        .map(|(number, _)| number)
        .take(search::MAX_REPORTED_MATCHES)
        .collect();
    search::report_matches("line", &line_numbers);
    Ok(!line_numbers.is_empty())
}

fn has_bom(file: &[u8]) -> Result<bool> {
    decode::refuse_binary(file)?;
    Ok(Encoding::for_bom(file).is_some())
}

fn has_mixed_line_endings(file: &[u8]) -> Result<bool> {
    let text = decode::plain_text(file)?;
    let crlf_count = text.matches("\r\n").count();
    let lone_cr_count = text.matches('\r').count() - crlf_count;
    let lone_lf_count = text.matches('\n').count() - crlf_count;
    let counts = [crlf_count, lone_cr_count, lone_lf_count];
    let kinds_in_use = counts.iter().filter(|count| **count > 0).count();
    Ok(kinds_in_use > 1)
}
