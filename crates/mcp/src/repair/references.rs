//! Resolves a schema's `$ref`s as Ajv does, or more strictly.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::flaw::Flaw;
use super::nested;

/// How many references may lead straight to another.
const MAX_REFERENCE_CHAIN: usize = 32;

/// A schema, with the one that its references count from.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) schema: &'a Value,
    pub(super) base: &'a Value,
}

/// The schemas that have a name: an `$id`, or `#` and an anchor.
pub(super) type Names<'a> = HashMap<String, Place<'a>>;

impl<'a> Place<'a> {
    pub(super) fn enter(self, schema: &'a Value) -> Self {
        let is_base = schema["$id"].as_str().is_some_and(|id| !id.starts_with('#'));
        Self { schema, base: if is_base { schema } else { self.base } }
    }

    /// Where this schema's `$ref` leads.
    fn follow(self, reference: &str, names: &Names<'a>) -> Option<Self> {
        let (document, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let base = if document.is_empty() { self.base } else { names.get(document)?.schema };
        if fragment.is_empty() || fragment.starts_with('/') {
            let pointer = percent_decode_str(fragment).decode_utf8().ok()?;
            let has_stray_percent_sign = pointer.contains('%');
            let schema = base.pointer(&pointer).filter(|_| !has_stray_percent_sign)?;
            return Some(Self { schema: base, base }.enter(schema));
        }
        let anchored = names.get(&format!("#{fragment}"))?;
        // Ajv does not see an anchor on the root.
        let is_found = std::ptr::eq(anchored.base, base) && !std::ptr::eq(anchored.schema, base);
        is_found.then_some(*anchored)
    }
}

pub(super) fn collect_names<'a>(place: Place<'a>, names: &mut Names<'a>) -> Result<(), Flaw> {
    for keyword in ["$id", "$anchor", "$dynamicAnchor"] {
        let Some(text) = place.schema[keyword].as_str() else { continue };
        let name = match keyword {
            "$id" if is_usable_id(text) => text.trim_end_matches('#').to_owned(),
            "$anchor" | "$dynamicAnchor" if is_anchor(text) => format!("#{text}"),
            _ => return Err(Flaw::Keyword(keyword)),
        };
        if names.insert(name, place).is_some() {
            return Err(Flaw::Keyword(keyword));
        }
    }
    for schema in nested::schemas(place.schema) {
        collect_names(place.enter(schema), names)?;
    }
    Ok(())
}

/// Ajv takes most texts for a URI, but not a broken URN, host or escape, nor one with `./`. It keeps its schemas in a
/// plain JavaScript object, in which some names are taken.
fn is_usable_id(id: &str) -> bool {
    const TAKEN: [&str; 5] = ["__proto__", "constructor", "hasOwnProperty", "toString", "valueOf"];
    let is_word = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-.".contains(c))
    };
    let has_usable_start = match id.split_once(':') {
        Some((scheme, rest)) if scheme.eq_ignore_ascii_case("urn") => {
            rest.split_once(':').is_some_and(|(space, name)| is_word(space) && !name.is_empty())
        }
        Some((_, rest)) if rest.starts_with("//") => {
            let authority = rest[2..].split(['/', '?', '#']).next().unwrap_or_default();
            let (host, port) = authority.split_once(':').unwrap_or((authority, "0"));
            authority.is_empty() || is_word(host) && port.parse::<u16>().is_ok()
        }
        _ => true,
    };
    let is_empty = id.trim_end_matches('#').is_empty();
    has_usable_start && !is_empty && !id.contains('%') && !id.contains("./") && !TAKEN.contains(&id)
}

fn is_anchor(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
}

/// The schema that this one refers to. References that only lead to each other are refused.
pub(super) fn referred_to<'a>(
    place: Place<'a>,
    names: &Names<'a>,
) -> Result<Option<Place<'a>>, Flaw> {
    let mut first = None;
    let mut current = place;
    for _ in 0..MAX_REFERENCE_CHAIN {
        let Some(reference) = current.schema["$ref"].as_str() else { return Ok(first) };
        current = current.follow(reference, names).ok_or(Flaw::Reference)?;
        first.get_or_insert(current);
    }
    Err(Flaw::Reference)
}
