//! Takes Stockade's edits out of a file that somebody else has changed since.
//!
//! This is a three-way merge. `written` is what Stockade wrote, `original` is what Stockade
//! replaced, and `current` is what the file holds now.

use serde_json::{Map, Value};

use crate::Syntax;
use crate::content::Content;
use crate::entry::{runs_stockade, serve_flags};

/// Returns the current text without Stockade's edits. `None` if that text cannot be made.
pub(super) fn merge_texts(
    syntax: Syntax,
    current: &Content,
    written: &str,
    original: &str,
) -> Option<String> {
    let parse = |text: &str| syntax.parse(text).ok();
    let wanted = merge(parse(written).as_ref(), Some(&current.document), parse(original).as_ref());
    let wanted = wanted.unwrap_or_else(|| Map::new().into());

    // A merge by lines brings the original back exactly as it was typed. That merge fails, or gives
    // another document, if the user's edits are too near to Stockade's edits.
    if let Ok(by_lines) = diffy::merge(written, &current.text, original)
        && parse(&by_lines).as_ref() == Some(&wanted)
    {
        return Some(by_lines);
    }
    syntax.rewrite(&current.text, &wanted)
}

/// Merges one value. In the arguments and in the result, `None` means that the key is absent.
fn merge(
    written: Option<&Value>,
    current: Option<&Value>,
    original: Option<&Value>,
) -> Option<Value> {
    if written == original {
        return current.cloned();
    }
    if written == current {
        return original.cloned();
    }

    // Both Stockade and the user have changed the value. What the user deleted stays deleted.
    let current = current?;
    // The user has put another server in place of Stockade's entry.
    if written.is_some_and(runs_stockade) && !runs_stockade(current) {
        return Some(current.clone());
    }
    // Stockade added this entry, so the entry is removed even though the user has adjusted it.
    if runs_stockade(current) && original.is_none() {
        return None;
    }
    match current {
        Value::Object(members) if original.is_none_or(Value::is_object) => {
            Some(merge_members(written, members, original).into())
        }
        _ => original.cloned(),
    }
}

fn merge_members(
    written: Option<&Value>,
    current: &Map<String, Value>,
    original: Option<&Value>,
) -> Map<String, Value> {
    let mut keys: Vec<_> = current.keys().collect();
    if let Some(Value::Object(original)) = original {
        keys.extend(original.keys().filter(|key| !current.contains_key(*key)));
    }

    let mut merged = Map::new();
    for key in keys {
        let previous_key = key_before_renaming(key, written, current).unwrap_or(key);
        let written_member = written.and_then(|object| object.get(previous_key));
        let original_member = original.and_then(|object| object.get(previous_key));
        if let Some(member) = merge(written_member, current.get(key), original_member) {
            merged.insert(key.clone(), member);
        }
    }
    merged
}

/// Returns the key under which Stockade wrote an entry, if the user has renamed the entry to `key`.
/// A renamed entry is recognised by its flags, such as `--only NAME`.
fn key_before_renaming<'a>(
    key: &str,
    written: Option<&'a Value>,
    current: &Map<String, Value>,
) -> Option<&'a String> {
    let written = written?.as_object()?;
    let flags = serve_flags(current.get(key)?)?;
    if flags.is_empty() || written.contains_key(key) {
        return None;
    }
    let mut vanished = written.iter().filter(|(name, _)| !current.contains_key(*name));
    let (name, _) = vanished.find(|(_, entry)| serve_flags(entry) == Some(flags))?;
    Some(name)
}
