//! Tells a TOML file that may be half saved from one that was edited.
//!
//! An editor that empties a file and writes it again shows, for a moment, only the file's start.
//! That is often valid TOML.

use stockade_document::decode;
use toml_edit::{Document, Item, Table};

/// A key or a table.
#[derive(PartialEq)]
struct Key {
    path: String,
    /// The path of the entry that the key is in, or else of its outermost table.
    section: String,
}

/// Whether `now` ends earlier than `before`: it lacks the last key of `before`, and ends with
/// nothing that could have taken that key's place. Comments and values make no difference. An
/// absent file is an empty one.
pub fn looks_cut_off(before: &[u8], now: &[u8]) -> bool {
    let (Some(before), Some(now)) = (keys_in_order(before), keys_in_order(now)) else {
        return false;
    };
    let Some(lost) = before.last().filter(|last| !now.contains(last)) else { return false };
    let Some(end) = now.last() else { return true };
    let is_in_earlier_section =
        end.section != lost.section && before.iter().any(|key| key.section == end.section);
    before.contains(end) || is_in_earlier_section
}

fn keys_in_order(bytes: &[u8]) -> Option<Vec<Key>> {
    let document = Document::parse(decode(bytes).ok()?).ok()?;
    let mut keys = Vec::new();
    add_keys(document.as_table(), "", None, &mut keys);
    keys.sort_by_key(|(offset, _)| *offset);
    Some(keys.into_iter().map(|(_, key)| key).collect())
}

/// Each key comes with its offset in the file.
fn add_keys(table: &Table, prefix: &str, section: Option<&str>, keys: &mut Vec<(usize, Key)>) {
    for (name, item) in table {
        let path = format!("{prefix}.{name}");
        let section = section.unwrap_or(&path);
        let is_written = item.is_value() || item.as_table().is_some_and(|one| !one.is_implicit());
        if is_written && let Some(span) = item.span() {
            keys.push((span.start, Key { path: path.clone(), section: section.to_owned() }));
        }
        if let Some(inner) = item.as_table() {
            add_keys(inner, &path, Some(section), keys);
        }
        for entry in item.as_array_of_tables().into_iter().flatten() {
            // An entry goes by its name, so that one which is added before it changes nothing.
            let name = entry.get("name").and_then(Item::as_str).unwrap_or_default();
            let path = format!("{path}[{name}]");
            add_keys(entry, &path, Some(&path), keys);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: &str = "[[s]]\nname = 'a'\nx.y = 1\n[s.c]\nread = []\n";
    const SECOND: &str = "[[s]]\nname = 'b'\n[s.c]\nread = [\n'p',\n]\nwrite = []";

    #[test]
    fn every_valid_start_of_a_file_is_cut_off_whatever_its_comments() {
        let whole = format!("[g]\non = true\n{FIRST}{SECOND}");
        let saved = format!("\u{FEFF}# note\n{whole}").replace('\n', "\r\n");
        for length in 0..saved.len() {
            let start = &saved.as_bytes()[..length];
            let is_valid = keys_in_order(start).is_some();
            assert_eq!(looks_cut_off(whole.as_bytes(), start), is_valid, "{length}");
        }
        assert!(!looks_cut_off(whole.as_bytes(), saved.as_bytes()));
        let edited_start = format!("[g]\non = true\n{FIRST}added = 1\n");
        assert!(looks_cut_off(whole.as_bytes(), edited_start.as_bytes()));
    }

    #[test]
    fn other_edits_are_not() {
        let whole = format!("{FIRST}{SECOND}");
        for edited in [
            SECOND.to_owned(),
            format!("{SECOND}\n{FIRST}"),
            format!("{whole}\nmore = 1"),
            whole.replace("x.y = 1", ""),
            whole.replace("write = []", "write = ['q']"),
            whole.replace("write", "other"),
            whole.replace("'b'", "'renamed'"),
        ] {
            assert!(!looks_cut_off(whole.as_bytes(), edited.as_bytes()), "{edited}");
        }
    }
}
