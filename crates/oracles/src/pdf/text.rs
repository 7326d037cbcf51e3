//! Searches the text of a PDF.

use super::content::{Mark, for_each_mark};
use super::document::Pdf;
use super::fonts::TextDecoder;
use super::framing::is_truncated;
use super::page::Page;
use crate::answer::{NoAnswer, Result};
use crate::family::Family;
use crate::search;

pub(crate) const PDF_TEXT: Family = Family {
    manifests: include_str!("../../manifests/pdf-text.toml"),
    questions: &[("pdf.contains", contains)],
};

/// As much of a page's text as could be read.
struct PageText {
    text: String,
    is_complete: bool,
}

fn contains(file: &[u8]) -> Result<bool> {
    let pdf = Pdf::open(file)?;
    let needle = normalise(&search::needle()?);
    if needle.is_empty() {
        return Err(NoAnswer::BlankNeedle);
    }
    let mut decoder = TextDecoder::new(&pdf);
    let mut page_numbers = Vec::new();
    let mut was_everything_read = !is_truncated(file)?;
    for (number, page) in (1..).zip(Page::all_in(&pdf)?) {
        let PageText { text, is_complete } = extract_text(&page, &mut decoder);
        was_everything_read &= is_complete;
        if normalise(&text).contains(&needle) {
            page_numbers.push(number);
        }
    }
    if page_numbers.is_empty() && !was_everything_read {
        return Err(NoAnswer::PartlyUnread);
    }
    search::report_matches("page", &page_numbers);
    Ok(!page_numbers.is_empty())
}

fn extract_text<'pdf>(page: &Page<'pdf>, decoder: &mut TextDecoder<'pdf>) -> PageText {
    let mut text = String::new();
    let mut were_all_codes_decoded = true;
    let interpreted = for_each_mark(page, |mark| {
        if let Mark::Text { font, codes, .. } = mark {
            were_all_codes_decoded &= decoder.append(font, codes, &mut text).is_ok();
        }
    });
    PageText { text, is_complete: were_all_codes_decoded && interpreted.is_ok() }
}

/// A PDF may position each word and hold no spaces, so white space is removed.
fn normalise(text: &str) -> String {
    crate::normalise::normalise(text).replace(' ', "")
}
