//! Questions about a PDF as a file: its ends, its cross-references and its integrity.

use lopdf::{Document, Object};

use crate::answer::{NoAnswer, Result, any_item};
use crate::family::Family;
use crate::pdf::chain::Chain;
use crate::pdf::document::{Pdf, ask};
use crate::pdf::load::Loaded;
use crate::pdf::page::Page;
use crate::pdf::{content, framing, objects, stream, syntax, xref};

pub(crate) const FILE: Family = Family {
    manifests: include_str!("../../../manifests/pdf-file.toml"),
    questions: &[
        ("pdf.parses", parses),
        ("pdf.truncated", framing::is_truncated),
        ("pdf.needs-repair", needs_repair),
        ("pdf.has-trailing-data", framing::has_trailing_data),
        ("pdf.has-incremental-update", has_incremental_update),
        ("pdf.has-xref-stream", has_xref_stream),
        ("pdf.is-linearized", is_linearized),
        ("pdf.declares-version-2", declares_version_2),
        ("pdf.has-undecodable-stream", |file| ask(file, has_undecodable_stream)),
    ],
};

/// Turns damage into `true`, for the questions that ask about damage.
fn or_damaged(result: Result<bool>) -> Result<bool> {
    match result {
        Err(NoAnswer::Damaged) => Ok(true),
        other => other,
    }
}

fn parses(file: &[u8]) -> Result<bool> {
    Ok(!or_damaged(has_flaw(file))?)
}

fn has_flaw(file: &[u8]) -> Result<bool> {
    let pdf = Pdf::open(file)?;
    if framing::is_truncated(file)? || !pdf.is_intact() {
        return Ok(true);
    }
    any_item(&Page::all_in(&pdf)?, |page| {
        or_damaged(page.lacks_content_stream().and_then(|lacks_stream| {
            content::for_each_mark(page, |_| {})?;
            Ok(lacks_stream)
        }))
    })
}

fn needs_repair(file: &[u8]) -> Result<bool> {
    if framing::is_truncated(file)? || !framing::has_end_marker_near_end(file) {
        return Ok(true);
    }
    or_damaged(Loaded::read(file).map(|loaded| loaded.condition.table_needs_repair))
}

fn has_incremental_update(file: &[u8]) -> Result<bool> {
    let condition = Loaded::read(file)?.condition;
    condition.answer(condition.revision_count.is_some_and(|count| count > 1))
}

fn has_xref_stream(file: &[u8]) -> Result<bool> {
    let is_cut_short = framing::is_cut_short(file)?;
    // Where bytes precede the header, some producers count them in the offsets.
    let chains = [Chain::follow(framing::from_header(file)), Chain::follow(file)];
    if chains.iter().any(Chain::has_stream) {
        return Ok(true);
    }
    if is_cut_short || !chains.iter().any(|chain| chain.is_whole) {
        return Err(NoAnswer::Damaged);
    }
    Ok(false)
}

fn is_linearized(file: &[u8]) -> Result<bool> {
    let is_cut_short = framing::is_cut_short(file)?;
    let body = framing::from_header(file);
    let declared_length =
        framing::linearization(body).and_then(|keys| keys.get(b"L").and_then(Object::as_i64).ok());
    if declared_length == Some(body.len() as i64) {
        return Ok(true);
    }
    if is_cut_short { Err(NoAnswer::Damaged) } else { Ok(false) }
}

fn declares_version_2(file: &[u8]) -> Result<bool> {
    framing::require_header(file)?;
    if framing::major_version(file).ok_or(NoAnswer::Damaged)? >= 2 {
        return Ok(true);
    }
    let loaded = Loaded::read(file)?;
    let condition = loaded.condition;
    if let Err(reason) = loaded.require_unlocked() {
        let version = version_in_locked_catalog(file, &loaded.document).ok_or(reason)?;
        return condition.answer(is_version_2(&version));
    }
    let pdf = Pdf::unlock(loaded)?;
    let in_catalog = || Ok(pdf.get(pdf.catalog()?, b"Version").is_some_and(is_version_2));
    condition.answer(pdf.unless_object_is_lost(in_catalog)?)
}

/// Names are not encrypted, so the version can be read unless it is inside an object stream.
fn version_in_locked_catalog(file: &[u8], document: &Document) -> Option<Object> {
    let resolve = |object: &Object| match object {
        Object::Reference(id) => {
            xref::read(framing::from_header(file), &document.reference_table, *id)
        }
        direct => Some(direct.clone()),
    };
    let catalog = resolve(document.trailer.get(b"Root").ok()?)?;
    resolve(catalog.as_dict().ok()?.get(b"Version").unwrap_or(&Object::Null))
}

fn is_version_2(version: &Object) -> bool {
    let major = version.as_name().ok().and_then(syntax::number::<u32>);
    major.is_some_and(|(major, _)| major >= 2)
}

fn has_undecodable_stream(pdf: &Pdf) -> Result<bool> {
    let is_undecodable = |object: &Object| match object {
        Object::Stream(stream) => stream::is_undecodable(stream),
        _ => Ok(false),
    };
    // Object streams come first, since the catalog is lost with one that does not decode.
    let objects = pdf.document.objects.values();
    let object_streams = objects.filter(|object| matches!(object.type_name(), Ok(b"ObjStm")));
    Ok(pdf.any(object_streams, is_undecodable)?
        || pdf.any(objects::current(pdf)?, is_undecodable)?)
}
