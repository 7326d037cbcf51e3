//! Writes what a model or an extension has chosen as one line that hides nothing and does nothing,
//! whether a client shows it as plain text or as Markdown.

use std::fmt::Write;

use stockade_diagnostics::text;
use stockade_json::{Object, all_strings};
use stockade_types::Sha256Hash;

/// About this many characters of the arguments are shown where they may be shortened.
const MAX_SHOWN_CHARS: usize = 2000;
/// The lengths that long strings are cut to, tried in turn until every member has room.
const STRING_LIMITS: [usize; 5] = [MAX_SHOWN_CHARS, 1500, 600, 200, 60];
/// Longer arguments are shown with their shortest members first, since clients clip a long message.
const MAX_UNSORTED_BYTES: usize = 200;
/// A longer run of spaces could make the text after it look like a line of its own.
const MAX_PLAIN_SPACES: usize = 16;
const MAX_NAME_CHARS: usize = 200;

#[derive(Default)]
pub(crate) struct Shown {
    pub(crate) text: String,
    /// How many characters are left out.
    pub(crate) cut_chars: usize,
    /// Whether the end is left out, and not just the middle of long strings.
    lacks_end: bool,
}

/// JSON that means the same as `json`.
pub(crate) fn whole(json: &str) -> String {
    show(json, usize::MAX, usize::MAX).text
}

pub(crate) fn shortened(json: &str) -> Shown {
    let json = if json.len() > MAX_UNSORTED_BYTES { &shortest_first(json) } else { json };
    let mut shown = Shown::default();
    for max_string_chars in STRING_LIMITS {
        shown = show(json, max_string_chars, MAX_SHOWN_CHARS);
        if !shown.lacks_end {
            break;
        }
    }
    shown
}

/// The same for arguments that differ only in spacing, escapes and the order of their members.
pub(crate) fn digest(json: &str) -> Sha256Hash {
    Sha256Hash::of(shortest_first(&whole(json)))
}

/// A name between backticks, which Markdown takes literally.
pub(super) fn name(name: &str) -> String {
    let mut shown = String::from("`");
    push_escaped(&mut shown, &text::shorten(name, MAX_NAME_CHARS), |c| c == '`');
    shown + "`"
}

/// A sentence of Stockade's that quotes text from outside.
pub(super) fn prose(sentence: &str) -> String {
    let mut shown = String::new();
    push_escaped(&mut shown, sentence, |c| c == '<');
    shown
}

fn shortest_first(json: &str) -> String {
    let Ok(object) = Object::parse(json) else { return json.to_owned() };
    let mut members: Vec<_> = object.members().collect();
    members.sort_by_key(|(key, value)| (key.len() + value.len(), *key));
    let mut sorted = Object::default();
    for (key, value) in members {
        sorted.push(key, value);
    }
    sorted.to_string()
}

fn show(json: &str, max_string_chars: usize, max_chars: usize) -> Shown {
    let mut writer = Writer { shown: Shown::default(), room: max_chars };
    let mut read = 0;
    for (range, string) in all_strings(json) {
        // The range lies between the string's quotes.
        writer.push_structure(&json[read..range.start - 1]);
        writer.push_string(&string, max_string_chars);
        read = range.end + 1;
    }
    writer.push_structure(json.get(read..).unwrap_or_default());
    if writer.shown.lacks_end {
        writer.shown.text += " […]";
    }
    writer.shown
}

struct Writer {
    shown: Shown,
    /// How many more characters may be written.
    room: usize,
}

impl Writer {
    /// Takes what lies between strings: punctuation, numbers and the like.
    fn push_structure(&mut self, structure: &str) {
        for c in structure.chars().filter(|c| !c.is_whitespace()) {
            if self.take_room(1, 1) {
                self.shown.text.push(c);
                if matches!(c, ',' | ':') {
                    self.shown.text.push(' ');
                }
            }
        }
    }

    /// The note of a cut stands outside the quotes, where no string can put one.
    fn push_string(&mut self, string: &str, max_chars: usize) {
        let length = string.chars().count();
        let cut = length.saturating_sub(max_chars);
        let written = if self.shown.lacks_end {
            String::new()
        } else if cut == 0 {
            quoted(string)
        } else {
            let head: String = string.chars().take(max_chars / 2).collect();
            let tail: String = string.chars().skip(max_chars / 2 + cut).collect();
            format!("{} [{cut} characters cut] {}", quoted(&head), quoted(&tail))
        };
        if self.take_room(written.chars().count(), length) {
            self.shown.text += &written;
            self.shown.cut_chars += cut;
        }
    }

    /// If there is no room, the `original` characters and all that follow count as cut.
    fn take_room(&mut self, needed: usize, original: usize) -> bool {
        self.shown.lacks_end |= needed > self.room;
        if self.shown.lacks_end {
            self.shown.cut_chars += original;
            return false;
        }
        self.room -= needed;
        true
    }
}

fn quoted(string: &str) -> String {
    let mut shown = String::from('"');
    push_escaped(&mut shown, string, |c| matches!(c, '"' | '\\' | '`'));
    shown + "\""
}

/// Appends text, with JSON's escapes for what is invisible, what makes a link, and what `is_special`.
fn push_escaped(out: &mut String, text: &str, is_special: impl Fn(char) -> bool) {
    let mut previous = '\0';
    let mut spaces = 0;
    for c in text.chars() {
        spaces = if c == ' ' { spaces + 1 } else { 0 };
        let opens_a_link = previous == ']' && c == '(';
        if is_special(c) || is_invisible(c) || opens_a_link || spaces > MAX_PLAIN_SPACES {
            push_escape(out, c);
        } else {
            out.push(c);
        }
        previous = c;
    }
}

fn push_escape(out: &mut String, c: char) {
    match c {
        '"' | '\\' => out.extend(['\\', c]),
        '\n' => out.push_str("\\n"),
        '\r' => out.push_str("\\r"),
        '\t' => out.push_str("\\t"),
        _ => {
            for unit in c.encode_utf16(&mut [0; 2]) {
                // Writing to a string cannot fail.
                let _ = write!(out, "\\u{unit:04x}");
            }
        }
    }
}

/// Controls, spaces other than the plain one, and what Unicode lets a font draw as nothing.
fn is_invisible(c: char) -> bool {
    text::is_unprintable(c)
        || c != ' ' && c.is_whitespace()
        || matches!(c, '\u{AD}' | '\u{34F}' | '\u{115F}' | '\u{1160}' | '\u{17B4}' | '\u{17B5}')
        || matches!(c, '\u{180B}'..='\u{180F}' | '\u{200B}'..='\u{200F}' | '\u{2060}'..='\u{206F}')
        || matches!(c, '\u{2800}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FFA0}')
        || matches!(c, '\u{FFF0}'..='\u{FFFB}' | '\u{1BCA0}'..='\u{1BCA3}')
        || matches!(c, '\u{1D173}'..='\u{1D17A}' | '\u{E0000}'..='\u{E0FFF}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #[test]
        fn the_whole_text_means_what_is_sent_and_hides_nothing(key: String, value in "(?s).*") {
            let arguments = json!({ key: [value, 1.5, null, { "": "" }] });
            let shown = whole(&format!("{arguments:#}"));
            prop_assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), arguments);
            prop_assert!(!shown.contains(is_invisible) && !shown.contains('`'));
        }
    }

    #[test]
    fn escapes_are_undone_and_numbers_are_kept_as_sent() {
        let sent = r#"{"\u0061":"\u0064rop é","n":12345678901234567890123.0}"#;
        assert_eq!(whole(sent), r#"{"a": "drop é", "n": 12345678901234567890123.0}"#);
    }

    #[test]
    fn a_long_value_cannot_push_another_out_of_sight() {
        let content = format!("start{}end", "x".repeat(100_000));
        let shown = shortened(&json!({ "content": content, "path": "/etc/passwd" }).to_string());
        assert!(shown.text.starts_with(r#"{"path": "/etc/passwd", "content": "startx"#));
        assert!(shown.text.ends_with(r#"xend"}"#));
        assert_eq!(shown.cut_chars, 100_000 - shown.text.matches('x').count());
    }

    #[test]
    fn too_many_values_are_cut_at_the_end() {
        for value in [json!(1), json!("a"), json!("\u{202E}".repeat(50))] {
            let shown = shortened(&json!({ "all": vec![value; 5000] }).to_string());
            assert!(shown.cut_chars > 0 && shown.text.ends_with("[…]"));
            assert!(shown.text.chars().count() < 2 * MAX_SHOWN_CHARS);
        }
    }

    #[test]
    fn only_arguments_that_mean_the_same_have_one_digest() {
        let first = digest(r#"{"a":"x","b":10000000000000000000001}"#);
        assert_eq!(first, digest(r#"{ "b": 10000000000000000000001, "a": "\u0078" }"#));
        assert_ne!(first, digest(r#"{"a":"x","b":10000000000000000000002}"#));
        assert_ne!(first, digest(r#"{"a":"x","a":"x","b":10000000000000000000001}"#));
    }
}
