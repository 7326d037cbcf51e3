//! Types of file: what people call them, which oracles fit them, and what to ask first.

use toml_edit::{Document, Item};

const FILE_TYPES: &str = include_str!("../manifests/file-types.toml");
const ANY_FILE: &str = "*/*";

#[derive(Debug, Clone)]
pub struct FileType {
    pub media_type: String,
    /// Its extensions, and other media types that mean the same.
    names: Vec<String>,
    /// The media types that such a file has too, as a workbook is a ZIP archive.
    also: Vec<String>,
    /// The oracles to ask first, starting with the most telling.
    pub sweep: Vec<String>,
}

impl FileType {
    /// Reads a media type, an extension or a file's name. Every media type is accepted, since an
    /// installed oracle may know it. An unknown extension gives `None`.
    pub fn named(typed: &str) -> Option<Self> {
        let name = essence(typed);
        let known = Self::all();
        let find = |name: &str| known.iter().find(|one| one.has_name(name)).cloned();
        let extension = name.rsplit('.').next().unwrap_or_default();
        if let Some(found) = find(&name).or_else(|| find(extension)) {
            return Some(found);
        }
        let (group, subtype) = name.split_once('/')?;
        // A suffix names the syntax, as in `application/ld+json`.
        let base = match subtype.rsplit_once('+') {
            Some((_, suffix)) => find(suffix),
            None => find(group),
        };
        let mut base = base.or_else(|| find(ANY_FILE))?;
        if !base.media_type.contains('*') {
            base.also.push(base.media_type);
        }
        Some(Self { media_type: name, names: Vec::new(), ..base })
    }

    /// The usual extension of each known type.
    pub fn extensions() -> Vec<String> {
        Self::all().into_iter().filter_map(|known| known.names.into_iter().next()).collect()
    }

    /// Whether an oracle whose manifest has these `accepts` is about such files.
    pub fn is_accepted_by(&self, accepts: &[String]) -> bool {
        let own_types = [&self.media_type].into_iter().chain(&self.names).chain(&self.also);
        let own_types: Vec<_> = own_types.filter_map(|name| name.split_once('/')).collect();
        accepts.iter().any(|accepted| {
            let accepted = essence(accepted);
            let Some((group, subtype)) = accepted.split_once('/') else { return false };
            own_types.iter().any(|own| parts_match(own.0, group) && parts_match(own.1, subtype))
        })
    }

    fn has_name(&self, name: &str) -> bool {
        self.media_type == name || self.names.iter().any(|own| own == name)
    }

    fn all() -> Vec<Self> {
        let Ok(document) = Document::parse(FILE_TYPES) else { return Vec::new() };
        let read = |(media_type, keys): (&str, &Item)| Self {
            media_type: media_type.to_owned(),
            names: strings(keys, "names"),
            also: strings(keys, "also"),
            sweep: strings(keys, "sweep"),
        };
        document.iter().map(read).collect()
    }
}

/// Drops a media type's parameters, such as `; charset=utf-8`, and its case.
fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_lowercase()
}

fn parts_match(one: &str, other: &str) -> bool {
    one == other || one == "*" || other == "*"
}

fn strings(table: &Item, key: &str) -> Vec<String> {
    let values = table.get(key).and_then(Item::as_array).into_iter().flatten();
    values.filter_map(|value| Some(value.as_str()?.to_owned())).collect()
}
