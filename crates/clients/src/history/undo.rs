//! Takes Stockade's edits out of a file that somebody else has changed since.
//!
//! This is a three-way merge. `written` is what Stockade wrote, `original` is what Stockade
//! replaced, and `current` is what the file holds now.

use serde_json::{Map, Value, json};

use crate::Syntax;
use crate::content::Content;
use crate::entry::{runs_stockade, serve_flags};

/// The arrays whose items are the words of one command. Any other array is a list of separate items.
const COMMAND_KEYS: [&str; 2] = ["command", "args"];

/// The keys that the user may have added for Stockade's command. Codex refuses them in an entry that
/// has its address back.
const LAUNCH_KEYS: [&str; 4] = ["env", "environment", "env_vars", "cwd"];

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
    match (written, current, original) {
        (_, Value::Object(members), None | Some(Value::Object(_))) => {
            let mut merged = merge_members(written, members, original);
            if runs_stockade(current) && !merged.contains_key("command") {
                let was_there = |key: &str| original.is_some_and(|entry| entry.get(key).is_some());
                merged.retain(|key, _| !LAUNCH_KEYS.contains(&key.as_str()) || was_there(key));
            }
            // An object that held only Stockade's additions goes with them.
            if merged.is_empty() && original.is_none() { None } else { Some(merged.into()) }
        }
        // Stockade has spelt out opencode's short form, to add its rule.
        (Some(spelt_out), Value::Object(members), Some(action)) if spelt_out["*"] == *action => {
            Some(merge_members(written, members, Some(&json!({ "*": action }))).into())
        }
        // The user has put a short form in place of the table that held the rule.
        (Some(Value::Object(_)), Value::String(_), _) => Some(current.clone()),
        _ => original.cloned(),
    }
}

/// Removes the items that Stockade added to a list. `None` unless both sides have changed a list.
fn merge_items(
    written: Option<&Value>,
    current: Option<&Value>,
    original: Option<&Value>,
) -> Option<Value> {
    if written == current {
        return None;
    }
    let written = written?.as_array()?;
    let original = original.and_then(Value::as_array).cloned().unwrap_or_default();
    let is_users = |item: &&Value| original.contains(item) || !written.contains(item);
    Some(current?.as_array()?.iter().filter(is_users).cloned().collect())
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
        if !COMMAND_KEYS.contains(&key.as_str())
            && let Some(items) = merge_items(written_member, current.get(key), original_member)
        {
            merged.insert(key.clone(), items);
        } else if let Some(member) = merge(written_member, current.get(key), original_member) {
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
