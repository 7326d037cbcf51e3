//! Keeps a marker from being saved over the secret that it stands for.
//!
//! A model that has read a masked file may write it back, markers and all, through any extension.
//! So each marker that Stockade puts in is noted, and no extension is sent one that has a note.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use stockade_diagnostics::explain;
use stockade_json::Object;
use stockade_mcp::code;
use stockade_mcp::reply::Reply;
use stockade_redact::{Marker, count_markers};

use crate::shared::Shared;

thread_local! {
    /// The markers whose notes could not be written. This gateway at least refuses them.
    static UNWRITTEN: RefCell<BTreeSet<Marker>> = const { RefCell::new(BTreeSet::new()) };
}

/// An extension's failure can hold markers that it wrote itself, and each note costs a file.
const MAX_NOTES_PER_ANSWER: usize = 64;

/// Notes the markers that masking has added to some JSON. Call it before a client can see them.
/// `unmasked` is empty if the original is not at hand.
pub(crate) fn remember(shared: &Shared, unmasked: &str, masked: &str) {
    write_notes(shared, added_markers(unmasked, masked));
}

/// The same for an answer in which something was masked. Returns how many secrets that was.
pub(super) fn remember_and_count(shared: &Shared, unmasked: &str, masked: &str) -> u32 {
    let added = added_markers(unmasked, masked);
    let mut count: usize = added.values().sum();
    write_notes(shared, added);
    // Structured content says again what the rest of the result says.
    const STRUCTURED: &str = "structuredContent";
    if count > 1 && masked.contains(STRUCTURED) {
        let [unmasked, masked] =
            [unmasked, masked].map(|json| Object::parse(json).unwrap_or_default());
        let [before, after] =
            [&unmasked, &masked].map(|result| result.get(STRUCTURED).unwrap_or_default());
        let structured: usize = added_markers(before, after).values().sum();
        count = structured.max(count.saturating_sub(structured));
    }
    u32::try_from(count).unwrap_or(u32::MAX).max(1)
}

/// How often masking has put in each marker. One that the extension wrote itself stands for nothing.
fn added_markers(unmasked: &str, masked: &str) -> BTreeMap<Marker, usize> {
    let written = count_markers(unmasked);
    let mut added = count_markers(masked);
    for (marker, count) in &mut added {
        *count = count.saturating_sub(written.get(marker).copied().unwrap_or(0));
    }
    added.retain(|_, count| *count > 0);
    added
}

fn write_notes(shared: &Shared, added: BTreeMap<Marker, usize>) {
    if shared.is_trial() {
        return;
    }
    for marker in added.into_keys().take(MAX_NOTES_PER_ANSWER) {
        if let Err(error) = shared.user.store.note_masked(&note_name(&marker))
            && UNWRITTEN.with_borrow_mut(|unwritten| unwritten.insert(marker))
        {
            shared.warn(explain(&error));
        }
    }
}

/// Finds a marker in a client's JSON that may stand for a secret.
pub(crate) fn returned_in(shared: &Shared, json: &str) -> Option<Marker> {
    count_markers(json).into_keys().find(|marker| {
        // What was read as a mention may be written back in any form.
        let as_mention = Marker { is_mention: true, ..marker.clone() };
        has_note(shared, marker) || !marker.is_mention && has_note(shared, &as_mention)
    })
}

/// Withholds a client's answer to an addon's question if it holds such a marker.
pub(crate) fn checked_answer<'a>(shared: &Shared, answer: Reply<'a>) -> Reply<'a> {
    let Some(marker) = returned_in(shared, answer.json()) else { return answer };
    let why = format!("stockade: the answer was withheld: it holds {marker} in place of a secret");
    Reply::error(code::GATEWAY_FAILED, why)
}

fn has_note(shared: &Shared, marker: &Marker) -> bool {
    UNWRITTEN.with_borrow(|unwritten| unwritten.contains(marker))
        || shared.user.store.was_masked(&note_name(marker))
}

/// A mention has a note of its own, so that manuals can be saved while real files cannot.
fn note_name(marker: &Marker) -> String {
    let ending = if marker.is_mention { ".mention" } else { "" };
    format!("{}{ending}", marker.rule)
}
