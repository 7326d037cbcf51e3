//! Loads a PDF as readers do, repairing what can be repaired, and records what was wrong.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::mem;

use lopdf::encryption::decrypt_object;
use lopdf::xref::{XrefEntry, XrefRecovery};
use lopdf::{Document, LoadOptions, Object, ObjectId, Stream};

use super::chain::Chain;
use super::encryption::{Encryption, why_locked};
use super::{framing, stream, syntax, xref};
use crate::answer::{NoAnswer, Result};

/// A PDF that may need a password. If it does, the document has only its trailer and its table.
pub(super) struct Loaded {
    pub(super) document: Document,
    pub(super) encryption: Option<Encryption>,
    pub(super) condition: Condition,
}

#[derive(Clone, Copy)]
pub(super) struct Condition {
    /// The number of revisions, unless damage hides it.
    pub(super) revision_count: Option<usize>,
    /// Whether the cross-reference table could not be read, or has a wrong offset.
    pub(super) table_needs_repair: bool,
    /// Whether an object in the table could not be read as it is written.
    pub(super) has_broken_object: bool,
    /// Whether the trailer or a whole revision may be lost, and with it anything at all.
    pub(super) may_lack_revision: bool,
}

impl Loaded {
    pub(super) fn read(file: &[u8]) -> Result<Self> {
        let is_cut_short = framing::is_cut_short(file)?;
        let mut body = Cow::Borrowed(framing::from_header(file));
        let chain = Chain::follow(&body);
        let mut parsed = parse(&body, false);

        // `lopdf` overlooks a table in an unusual form, and an end that much data follows.
        let was_table_read = parsed.as_ref().is_ok_and(|document| !was_rebuilt(document));
        if !was_table_read
            && !is_cut_short
            && chain.is_whole
            && let Some(rewritten) = chain.rewrite(&body)
        {
            drop(parsed);
            body = Cow::Owned(rewritten);
            parsed = parse(&body, false);
        }
        let mut document = parsed?;

        let revision_count = revision_count(framing::from_header(file), &document);
        // Where no trailer is left, `lopdf` makes one up that names only the catalog.
        let has_trailer = chain.is_whole || document.trailer.len() > 1;
        let mut condition = Condition {
            revision_count,
            table_needs_repair: was_rebuilt(&document)
                || chain.has_loop
                || (document.xref_recovery.is_some() && !chain.is_whole)
                || xref::has_wrong_offset(&body, &document.reference_table),
            has_broken_object: false,
            may_lack_revision: is_cut_short || revision_count.is_none() || !has_trailer,
        };

        let encryption = Encryption::read(&body, &document)?;
        if let Some(encryption) = &encryption {
            document = decrypt(&body, document, encryption)?;
        }
        if encryption.is_none() || document.was_encrypted() {
            condition.has_broken_object = recover_objects(&body, &mut document, condition);
            stream::resolve_filters(&mut document);
        }
        Ok(Self { document, encryption, condition })
    }

    /// Fails unless the objects could be read without a password.
    pub(super) fn require_unlocked(&self) -> Result<()> {
        match &self.encryption {
            Some(encryption) if !self.document.was_encrypted() => {
                Err(why_locked(encryption, &self.document))
            }
            _ => Ok(()),
        }
    }
}

impl Condition {
    /// Answers whether something was found. There is no 0 if a lost revision may have held it.
    pub(super) fn answer(self, is_found: bool) -> Result<bool> {
        if !is_found && self.may_lack_revision {
            return Err(NoAnswer::PartlyUnread);
        }
        Ok(is_found)
    }
}

fn parse(body: &[u8], force_reconstruct: bool) -> Result<Document> {
    let options = LoadOptions { force_reconstruct, ..LoadOptions::default() };
    Document::load_mem_with_options(body, options).map_err(stream::reason_for)
}

/// Returns whether `lopdf` made its table by searching the file for objects.
fn was_rebuilt(document: &Document) -> bool {
    document.xref_recovery == Some(XrefRecovery::Reconstructed)
}

fn revision_count(body: &[u8], document: &Document) -> Option<usize> {
    // The first page of a linearised file has a section of its own, which is no revision.
    let first_page_sections = usize::from(framing::linearization(body).is_some());
    if !was_rebuilt(document) {
        return Some(document.xref_section_count.saturating_sub(first_page_sections).max(1));
    }
    // A search cannot tell which objects a later revision has freed or replaced.
    (framing::count_table_offsets(body) <= 1 + first_page_sections).then_some(1)
}

/// Returns the document, decrypted if its password is empty.
fn decrypt(body: &[u8], mut document: Document, encryption: &Encryption) -> Result<Document> {
    for key_bits in encryption.key_lengths_to_try() {
        let rewritten = encryption.rewrite(body, &document, key_bits)?;
        drop(mem::take(&mut document.objects));
        let mut reloaded = parse(&rewritten, false)?;
        reloaded.reference_table = document.reference_table.clone();
        // The next attempt appends to the file again, and not to the copy.
        reloaded.xref_start = document.xref_start;
        document = reloaded;
        if document.was_encrypted() {
            break;
        }
    }
    // Decrypting removes the dictionary, which would then count as lost.
    if let Some(id) = encryption.id {
        document.objects.insert(id, encryption.keys.clone().into());
    }
    Ok(document)
}

/// `lopdf` leaves a stream empty when its length is missing.
fn is_unread_stream(object: &Object) -> bool {
    matches!(object, Object::Stream(stream) if stream.start_position.is_some() && stream.content.is_empty())
}

/// Reads the objects that `lopdf` has skipped, as far as possible. Returns whether any is broken.
fn recover_objects(body: &[u8], document: &mut Document, condition: Condition) -> bool {
    document.objects.retain(|_, object| !is_unread_stream(object));
    let table = &document.reference_table;
    let mut skipped: Vec<ObjectId> =
        xref::listed_ids(table).filter(|id| !document.objects.contains_key(id)).collect();

    // An entry at offset 0 leads `lopdf` to the file's first object, which may be out of date.
    let is_at_start = |entry: &XrefEntry| matches!(entry, XrefEntry::Normal { offset: 0, .. });
    if condition.revision_count != Some(1)
        && table.entries.values().any(is_at_start)
        && let Some((first, _)) = syntax::object_header(body)
    {
        document.objects.remove(&first);
        if xref::lists(table, first) {
            skipped.push(first);
        }
    }
    if skipped.is_empty() {
        return false;
    }
    let has_broken_object = reread(body, document, &skipped) < skipped.len();

    // With several revisions, a search might find an older version of an object.
    if condition.table_needs_repair
        && condition.revision_count == Some(1)
        && !was_rebuilt(document)
        && let Ok(rebuilt) = parse(body, true)
    {
        for (id, object) in rebuilt.objects {
            if !is_unread_stream(&object) {
                document.objects.entry(id).or_insert(object);
            }
        }
    }
    has_broken_object
}

/// Reads objects at their offsets. Returns how many of them needed no repair.
fn reread(body: &[u8], document: &mut Document, ids: &[ObjectId]) -> usize {
    let mut sound_objects = 0;
    let table = &document.reference_table;
    let offsets: BTreeSet<usize> =
        xref::listed_ids(table).filter_map(|id| xref::offset_of(table, id)).collect();
    for &id in ids {
        let Some(start) = xref::offset_of(table, id) else { continue };
        let end = offsets.range(start + 1..).next().copied().unwrap_or(body.len());
        let bytes = xref::locate(syntax::prefix(body, end), table, id);
        let Some((mut object, is_sound)) = bytes.and_then(|bytes| parse_object(bytes, document))
        else {
            continue;
        };
        if let Some(state) = &document.encryption_state
            && decrypt_object(state, id, &mut object).is_err()
        {
            continue;
        }
        document.objects.insert(id, object);
        sound_objects += usize::from(is_sound);
    }
    sound_objects
}

/// Parses the bytes after an object's header. Also returns whether that needed no repair.
fn parse_object(bytes: &[u8], document: &Document) -> Option<(Object, bool)> {
    let Some(data) = syntax::stream_data(bytes) else {
        return Some((syntax::direct_object(bytes)?, true));
    };
    let keys = syntax::dictionary(bytes)?;
    let length = keys.get_deref(b"Length", document).and_then(Object::as_i64).ok();
    let as_declared = length.and_then(|length| syntax::data_of_length(data, length));
    let content = as_declared.or_else(|| syntax::data_up_to_keyword(data))?;
    Some((Stream::new(keys, content.to_vec()).into(), as_declared.is_some()))
}
