//! Chooses the name of the addon that an entry becomes.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_types::{AddonName, slug};

use crate::ClientEntry;

/// This leaves room for a suffix within the length of an addon's name.
const MAX_STEM_LENGTH: usize = 40;

/// Returns the first free name among `NAME`, `NAME-PROJECT` or `NAME-CLIENT`, `NAME-2`, `NAME-3`
/// and so on. `taken` holds the names of the existing and the planned addons, and of the plugins.
pub(super) fn free_name(user: &UserContext, entry: &ClientEntry, taken: &[String]) -> AddonName {
    let stem = stem_of(&entry.name);
    let qualifier = match entry.project.as_deref().and_then(Path::file_name) {
        Some(project) => project.to_string_lossy(),
        None => entry.file.client.name().into(),
    };
    for name in [stem.clone(), slug(&format!("{stem}-{qualifier}"))] {
        if let Some(name) = if_free(user, &name, taken) {
            return name;
        }
    }
    let mut number = 2;
    loop {
        if let Some(name) = if_free(user, &format!("{stem}-{number}"), taken) {
            return name;
        }
        number += 1;
    }
}

/// A name is not free while a removed addon's data is there, because the new addon would get it.
fn if_free(user: &UserContext, name: &str, taken: &[String]) -> Option<AddonName> {
    let name: AddonName = name.parse().ok()?;
    let is_taken = taken.iter().any(|other| *other == name);
    if is_taken || user.store.addon_home(&name).exists() { None } else { Some(name) }
}

/// Makes a slug of an entry's name, which may be any text.
fn stem_of(entry_name: &str) -> String {
    let is_combining_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let plain: String = entry_name
        .to_lowercase()
        .chars()
        .filter(|c| !is_combining_accent(c))
        .map(without_accent)
        .take(MAX_STEM_LENGTH)
        .collect();
    let stem = slug(&plain);
    if stem.is_empty() { "server".to_owned() } else { stem }
}

fn without_accent(letter: char) -> char {
    match letter {
        'à' | 'á' | 'â' | 'ã' | 'ä' | 'å' => 'a',
        'ç' => 'c',
        'è' | 'é' | 'ê' | 'ë' => 'e',
        'ì' | 'í' | 'î' | 'ï' => 'i',
        'ñ' => 'n',
        'ò' | 'ó' | 'ô' | 'õ' | 'ö' | 'ø' => 'o',
        'ù' | 'ú' | 'û' | 'ü' => 'u',
        'ý' | 'ÿ' => 'y',
        other => other,
    }
}
