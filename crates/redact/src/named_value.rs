//! Finds the literal value that belongs to a name: after it, on the next line, or under a label.

use std::ops::Range;

use crate::literal::{self, QUOTES};
use crate::names::{MAX_NAME_BYTES, name_around};
use crate::rules::syntax::{NAME_LABELS, PRINTING_COMMANDS, Sign, VALUE_LABELS};
use crate::words::{
    self, MAX_SECRET_BYTES, ends_with_any_case, is_at_line_end, is_in, line_before, next_line,
    window,
};
use crate::{commands, signs, unquoted};

/// How far after `name: DB_PASSWORD` its `value:` may be.
const MAX_BYTES_TO_VALUE_LABEL: usize = 240;
/// How much of the text before a name holds its label.
const MAX_LABEL_BYTES: usize = 24;

const MAX_SENTENCE_BYTES: usize = 120;

/// A literal value that was found after a name.
pub(crate) struct Value {
    pub(crate) range: Range<usize>,
    pub(crate) sign: Sign,
}

impl Value {
    pub(crate) fn is_loose(&self) -> bool {
        matches!(self.sign, Sign::Loose | Sign::LooseCode)
    }
}

pub(crate) fn find(text: &str, name: &Range<usize>) -> Option<Value> {
    match value_of(text, name) {
        Some(value) if !value.is_loose() => Some(value),
        loose => paired_value(text, name)
            .or_else(|| column_value(text, name))
            .or_else(|| announced_value(text, name))
            .or(loose),
    }
}

/// Finds a word that has a line to itself, below a sentence that ends in a colon or a command that
/// prints it.
fn announced_value(text: &str, name: &Range<usize>) -> Option<Value> {
    let after = window(text, name.end, MAX_SENTENCE_BYTES);
    let is_printed = || {
        let line = line_before(text, name.start, MAX_SENTENCE_BYTES);
        PRINTING_COMMANDS.iter().any(|command| line.contains(command))
    };
    let rest = match after[words::run_end(after, 0, b" ")..].strip_prefix(':') {
        Some(rest) if is_at_line_end(rest) => rest.trim_start(),
        None if after.starts_with(['\r', '\n']) && is_printed() => after.trim_start(),
        _ => return None,
    };
    let word = rest.strip_prefix("```").unwrap_or(rest).split_ascii_whitespace().next()?;
    let start = words::offset_in(text, word);
    let is_code =
        word.ends_with([':', ',']) || word.contains(['(', '[', '"', '\'', '\\', '`', '.']);
    let is_alone = is_at_line_end(&text[start + word.len()..]);
    (is_alone && !is_code).then_some(Value { range: start..start + word.len(), sign: Sign::Loose })
}

fn column_value(text: &str, name: &Range<usize>) -> Option<Value> {
    text[name.end..].trim_start_matches(['`', '"']).strip_prefix([',', ')'])?;
    Some(Value { range: commands::inserted_string(text, name)?, sign: Sign::Code })
}

fn value_of(text: &str, name: &Range<usize>) -> Option<Value> {
    let (sign, mut rest) = signs::after_name(text, name)?;
    // A value in YAML may follow an anchor or the tag of its type.
    if sign == Sign::Colon && (rest.starts_with('&') || rest.starts_with("!!")) {
        let mark = words::run_end(window(rest, 0, MAX_LABEL_BYTES), 1, b"!_-");
        rest = rest[mark..].strip_prefix(' ').unwrap_or(rest);
    }
    let at = text.len() - rest.len();
    let range = match sign {
        Sign::Tag => element_text(text, at)?,
        Sign::Code | Sign::LooseCode => literal::string_in_code(text, at)?,
        _ => match literal::string_in_code(text, at) {
            Some(string) => string,
            None if is_at_line_end(rest) || rest.starts_with(['|', '>', '(', '\\']) => {
                return value_on_next_line(text, name, sign, at).or_else(|| {
                    Some(Value { range: unquoted::value(text, name.clone(), sign, at)?, sign })
                });
            }
            None => unquoted::passphrase(text, sign, at)
                .or_else(|| unquoted::value(text, name.clone(), sign, at))?,
        },
    };
    Some(Value { range, sign })
}

/// Finds the text of an XML element, given the end of its opening tag.
fn element_text(text: &str, at: usize) -> Option<Range<usize>> {
    let rest = window(text, at, MAX_SECRET_BYTES);
    let (start, content) = match rest.strip_prefix("<![CDATA[") {
        Some(data) => (at + rest.len() - data.len(), &data[..data.find([']', '<'])?]),
        None => {
            let (content, closing) = rest.split_at(rest.find('<')?);
            closing.starts_with("</").then_some((at, content))?
        }
    };
    let start = start + content.len() - content.trim_start().len();
    Some(start..start + content.trim().len())
}

/// Finds the value after YAML's `name: |`, or a string that a formatter has moved to the next line.
fn value_on_next_line(text: &str, name: &Range<usize>, sign: Sign, at: usize) -> Option<Value> {
    let (opener, start) = next_line(text, at)?;
    let range = match (sign, opener.trim_end()) {
        (Sign::Colon, "|" | "|-" | ">" | ">-") => {
            let range = unquoted::value(text, name.clone(), sign, start)?;
            is_at_line_end(&text[range.end..]).then_some(range)?
        }
        (Sign::SpacedEquals, "" | "(" | "\\") => literal::quoted(text, start)?,
        (Sign::Colon, "") => {
            // In YAML, the string could be the name of a setting below this one.
            let range = literal::quoted(text, start)?;
            text[range.end + 1..].starts_with(',').then_some(range)?
        }
        _ => return None,
    };
    Some(Value { range, sign })
}

/// Finds the value where the name is a value too, as in `name: DB_PASSWORD` and `value: …`.
fn paired_value(text: &str, name: &Range<usize>) -> Option<Value> {
    if opens_block(text, name) {
        return labelled_value(text, name);
    }
    let after = &text[name.end..];
    // A sentence such as `Password for admin was reset.` may be followed by `New value:`.
    if after.starts_with(" for ") && text[name.clone()].contains("Password") {
        return labelled_value(text, name).map(|value| Value { sign: Sign::Loose, ..value });
    }
    if !is_at_line_end(after)
        && !after.starts_with(['"', '\'', '\\', '<', ','])
        && !after.starts_with(" -")
    {
        return None;
    }
    let is_between = |c: char| QUOTES.contains(&c) || " :=>\\/".contains(c);
    let is_last_segment = text[..name.start].ends_with('/');
    let start = if is_last_segment {
        words::run_start(text, name.start, b"/_-", MAX_NAME_BYTES)
    } else {
        name.start
    };
    let label = line_before(text, start, MAX_LABEL_BYTES).trim_end_matches(is_between);
    if text[name.clone()].starts_with("--") && label.ends_with('-') {
        return next_list_item(text, name);
    }
    NAME_LABELS.iter().find(|known| ends_with_any_case(label, known))?;
    match earlier_value_label(text, name) {
        Some(label) => value_of(text, &label),
        None => labelled_value(text, name),
    }
}

/// Finds the label of a `value:` that opens the item or the object which has the name.
fn earlier_value_label(text: &str, name: &Range<usize>) -> Option<Range<usize>> {
    let before = words::text_before(text, name.start, MAX_BYTES_TO_VALUE_LABEL);
    let between = &before[before.rfind("value").max(before.rfind("Value"))?..];
    let start = name.start - between.len();
    let opener = words::text_before(text, start, MAX_LABEL_BYTES);
    let is_same_item = if opener.ends_with("- ") {
        !between.contains("- name") && !between.contains("- key")
    } else {
        let opens_object =
            opener.trim_end_matches(['"', '\'', '\\', ' ', '\n', '\r']).ends_with('{');
        (opens_object || opener.ends_with("<add ")) && !between.contains(['}', '>'])
    };
    is_same_item.then_some(start..start + "value".len())
}

/// Whether the name's colon is followed by settings of its own, in braces or on the next lines.
fn opens_block(text: &str, name: &Range<usize>) -> bool {
    let after = &text[name.end..];
    let Some(rest) = after[literal::quote_length(after).unwrap_or(0)..].strip_prefix(':') else {
        return false;
    };
    is_at_line_end(rest) || words::skip_blanks(rest).starts_with('{')
}

/// Finds the next `value:` or `default =` after a name, unless another name comes first.
fn labelled_value(text: &str, name: &Range<usize>) -> Option<Value> {
    let limit = text.floor_char_boundary(name.end + MAX_BYTES_TO_VALUE_LABEL);
    let mut at = name.end;
    while at < limit {
        let start = at + text[at..limit].find(|c: char| c.is_ascii_alphabetic() || c == '}')?;
        let word = name_around(text, start).filter(|word| word.end > start)?;
        at = word.end;
        let written = &text[word.clone()];
        let last = words::split(written).last()?;
        // A property list names the value's element after its type.
        let is_value =
            is_in(VALUE_LABELS, last) || written == "string" && text[..start].ends_with('<');
        let has_sign =
            || signs::after_name(text, &word).is_some_and(|(sign, _)| sign != Sign::Loose);
        if is_value && has_sign() {
            return value_of(text, &word);
        }
        if is_in(NAME_LABELS, last) && has_sign() || opens_block(text, &word) {
            return None;
        }
    }
    None
}

/// Finds the value of a flag in a YAML list of arguments, which is the next item.
fn next_list_item(text: &str, flag: &Range<usize>) -> Option<Value> {
    let (_, at) = next_line(text, flag.end)?;
    text[..at].strip_suffix("- ")?;
    let range = literal::quoted(text, at)
        .or_else(|| unquoted::value(text, flag.clone(), Sign::Option, at))?;
    (!text[range.clone()].starts_with('-')).then_some(Value { range, sign: Sign::Option })
}
