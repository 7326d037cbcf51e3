//! Questions about a PDF's actions: scripts, links and what runs by itself.

use lopdf::Dictionary;

use crate::answer::Result;
use crate::family::Family;
use crate::pdf::document::{Pdf, ask};
use crate::pdf::objects::{any_dictionary, any_dictionary_in_use};
use crate::pdf::page::Page;

pub(crate) const ACTIONS: Family = Family {
    manifests: include_str!("../../../manifests/pdf-actions.toml"),
    questions: &[
        ("pdf.has-javascript", |file| any_dictionary_in_use(file, has_script)),
        ("pdf.has-launch-action", |file| has_action(file, &["Launch"])),
        ("pdf.has-submit-action", |file| has_action(file, &["SubmitForm"])),
        ("pdf.has-remote-goto-action", |file| has_action(file, &["GoToR", "GoToE"])),
        ("pdf.has-external-link", |file| has_action(file, &["URI", "GoToR"])),
        ("pdf.has-auto-action", |file| ask(file, has_automatic_action)),
    ],
};

/// An action has its type under the key `S`, and any script under the key `JS`.
fn has_script(pdf: &Pdf, keys: &Dictionary) -> bool {
    keys.has(b"S") && pdf.has(keys, b"JS")
}

/// Searching every dictionary also finds the actions that others chain under `Next`.
fn has_action(file: &[u8], kinds: &[&str]) -> Result<bool> {
    any_dictionary(file, |pdf, keys| {
        let kind = pdf.name(keys, b"S");
        kinds.iter().any(|wanted| wanted.as_bytes() == kind) && is_action(pdf, keys)
    })
}

/// A structure element has its type under `S` too, and always has a parent under `P`.
fn is_action(pdf: &Pdf, keys: &Dictionary) -> bool {
    match pdf.name(keys, b"Type") {
        b"" => !keys.has(b"P"),
        kind => kind != b"StructElem",
    }
}

fn has_automatic_action(pdf: &Pdf) -> Result<bool> {
    let catalog = pdf.catalog()?;
    let does_more_than_go_to =
        |action| pdf.name(action, b"S") != b"GoTo" || !pdf.dictionaries(action, b"Next").is_empty();
    if pdf.dictionary(catalog, b"OpenAction").is_some_and(does_more_than_go_to)
        || !pdf.entries(catalog, b"AA").is_empty()
    {
        return Ok(true);
    }
    pdf.any(Page::all_in(pdf)?, |page| {
        Ok(!pdf.entries(page.dictionary, b"AA").is_empty()
            || pdf.any(page.annotations(), |annotation| Ok(reacts_to_page(pdf, annotation)))?)
    })
}

/// Returns whether an annotation acts when its page is opened, closed, shown or hidden.
fn reacts_to_page(pdf: &Pdf, annotation: &Dictionary) -> bool {
    let triggers = pdf.entries(annotation, b"AA");
    triggers.iter().any(|(trigger, _)| matches!(*trigger, b"PO" | b"PC" | b"PV" | b"PI"))
}
