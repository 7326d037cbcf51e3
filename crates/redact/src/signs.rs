//! Reads what stands between a name and its value.

use std::ops::Range;

use crate::literal::{QUOTES, quote_length};
use crate::names::is_variable;
use crate::rules::names::PASSWORDS;
use crate::rules::syntax::{BLANK_SETTINGS, DIRECTIVES, SETTING_COMMANDS, SIGNS, Sign, TYPES};
use crate::words::{
    self, is_in, line_before, run_end, run_start, skip_blanks, text_before, window,
};

const MAX_NETRC_ENTRY_BYTES: usize = 200;
const MAX_TYPE_BYTES: usize = 48;
const MAX_ATTRIBUTES_BYTES: usize = 160;
/// How much of the line before a name is looked at.
const MAX_CONTEXT_BYTES: usize = 64;

/// Returns the sign after a name, and the text from where the value would start.
pub(crate) fn after_name<'a>(text: &'a str, name: &Range<usize>) -> Option<(Sign, &'a str)> {
    let (before, after) = (&text[..name.start], &text[name.end..]);
    if let Some(content) = element_content(text, name) {
        return Some((Sign::Tag, content));
    }
    if before.ends_with("${") {
        // The default in `${NAME:-default}`, or in Spring's `${name:default}`.
        let default = [":-", ":=", ":"].iter().find_map(|sign| after.strip_prefix(sign))?;
        return (!default.starts_with(['?', '+'])).then_some((Sign::TightEquals, default));
    }
    let unquoted = quote_length(after).map(|length| &after[length..]);
    // Otherwise the quote opens the value, or closes a longer string.
    let is_quoted = unquoted.is_some() && before.ends_with(['"', '\'', '`', ':', '\\', '/', '#']);
    // In `a ? "password" : "text"`, the colon joins two values.
    let is_choice = || before.trim_end_matches(QUOTES).trim_end_matches([' ', '\\']).ends_with('?');
    // `"AWS::IAM::AccessKey"` names a type.
    if is_quoted && (is_choice() || before.ends_with("::")) {
        return None;
    }
    let closed = match unquoted {
        Some(rest) if is_quoted => rest,
        Some(rest) if !rest.starts_with([':', '=']) && !rest.starts_with(" =") => return None,
        Some(rest) => rest,
        None => after,
    };
    if is_quoted && let Some(found) = after_quoted_name(text, name, closed) {
        return Some(found);
    }
    let closed = without_closers(closed);
    let rest = skip_blanks(closed);
    if let [] | [b')' | b',' | b';' | b'\n', ..] = rest.as_bytes() {
        return None;
    }
    if let Some(value) = after_type(rest) {
        return Some((Sign::Code, skip_blanks(value)));
    }
    let has_blank = rest.len() < closed.len();
    if let Some(value) = after_owner(rest) {
        return Some((Sign::Loose, value));
    }
    let Some(&(written, sign)) =
        SIGNS.iter().find(|(written, _)| words::starts_with(rest, written))
    else {
        return has_blank.then(|| (sign_of_blank(text, name), rest));
    };
    let after_sign = &rest[written.len()..];
    let value = skip_blanks(after_sign);
    let sign = match written {
        ":" if after_sign.starts_with([':', '/']) => return None,
        // In `A= B=b` the first value is empty.
        "=" if !has_blank && value.len() < after_sign.len() && is_variable(&text[name.clone()]) => {
            Sign::Code
        }
        "=" if !has_blank && value.len() == after_sign.len() => Sign::TightEquals,
        // Without a blank, a colon is part of a name such as `secret:read` or of compact code.
        ":" if !is_quoted && value.len() == after_sign.len() && quote_length(value).is_none() => {
            Sign::Loose
        }
        "(" if is_setter(&text[name.clone()]) => Sign::Code,
        _ => sign,
    };
    Some((sign, value))
}

/// The text after `<name>`, `<prefix:name>` or `<name attribute="…">`.
fn element_content<'a>(text: &'a str, name: &Range<usize>) -> Option<&'a str> {
    let after = &text[name.end..];
    if !after.starts_with(['>', ' ']) || !text[..name.start].ends_with(['<', ':']) {
        return None;
    }
    text[..run_start(text, name.start, b":", MAX_TYPE_BYTES)].strip_suffix('<')?;
    let (attributes, _) = window(after, 0, MAX_ATTRIBUTES_BYTES).split_once('>')?;
    (!attributes.ends_with('/')).then(|| &after[attributes.len() + 1..])
}

/// The signs that count only after a name in quotes.
fn after_quoted_name<'a>(
    text: &str,
    name: &Range<usize>,
    rest: &'a str,
) -> Option<(Sign, &'a str)> {
    if let Some(content) = rest.strip_prefix('>') {
        return Some((Sign::Tag, content));
    }
    // Ruby's `fetch("NAME") { "default" }`.
    if let Some(default) = rest.strip_prefix(") {") {
        return Some((Sign::LooseCode, skip_blanks(default)));
    }
    let next = window(rest.strip_prefix(',')?, 0, MAX_CONTEXT_BYTES);
    let next = &rest[1 + next.len() - next.trim_start().len()..];
    let next = next.strip_prefix("default=").unwrap_or(next);
    let before = text_before(text, name.start, MAX_CONTEXT_BYTES).trim_end_matches('#');
    let before = before.trim_end_matches(QUOTES).trim_end_matches('\\').trim_end();
    let is_first_argument =
        before.strip_suffix('(').is_some_and(|callee| callee.ends_with(char::is_alphabetic));
    let opens_pair = text[..name.start].trim_end_matches(QUOTES).ends_with(['(', '{']);
    let name = &text[name.clone()];
    let is_sure =
        name.starts_with("--") && !is_first_argument || is_first_argument && is_variable(name);
    let is_flag = next.get(1..).is_some_and(|inside| inside.starts_with('-'));
    // Other strings in a row are a list of names.
    let is_pair = is_first_argument || is_sure || opens_pair;
    (is_pair && !is_flag).then_some((if is_sure { Sign::Code } else { Sign::LooseCode }, next))
}

/// Skips what closes a subscript, a call or Markdown's emphasis, and the size of an array in C.
fn without_closers(text: &str) -> &str {
    if let Some(size) = text.strip_prefix('[')
        && let Some(rest) =
            size[run_end(window(size, 0, MAX_TYPE_BYTES), 0, b"_")..].strip_prefix(']')
    {
        return rest;
    }
    text.strip_prefix([']', ')', '}']).or(text.strip_prefix("**")).unwrap_or(text)
}

/// The text after the `=` of a declaration with a type, such as `: Optional[str] =`.
fn after_type(text: &str) -> Option<&str> {
    let Some(typed) = text.strip_prefix(':') else {
        let written = TYPES.iter().find(|written| words::starts_with(text, written))?;
        return skip_blanks(&text[written.len()..]).strip_prefix('=');
    };
    let end = run_end(window(typed, 0, MAX_TYPE_BYTES), 0, b" _.:&'[]<>|?;");
    let value = typed[end..].strip_prefix('=')?;
    // In `password: abc user="x"` the `=` belongs to the next name.
    let written = typed[..end].trim_start();
    let is_type = written.ends_with(' ') || !written.contains(' ') && quote_length(value).is_some();
    (is_type && !written.is_empty() && !value.starts_with(['=', '>'])).then_some(value)
}

/// The text after `for admin: ` in prose, or after `FOR 'admin' = ` in SQL.
fn after_owner(text: &str) -> Option<&str> {
    let owner = text.strip_prefix("for ").or(text.strip_prefix("FOR "))?;
    let line = window(owner, 0, MAX_CONTEXT_BYTES).lines().next()?;
    let end = [": ", " = ", " is "].iter().find_map(|sign| Some(line.find(sign)? + sign.len()))?;
    Some(&owner[end..])
}

/// Whether the name is like `setPassword`, or is only a builder's `.password`.
fn is_setter(name: &str) -> bool {
    let method = name.rsplit('.').next().unwrap_or(name);
    let mut parts = words::split(method);
    let first = parts.next().unwrap_or_default();
    is_in(&["set", "with"], first) || method.len() < name.len() && parts.next().is_none()
}

fn sign_of_blank(text: &str, name: &Range<usize>) -> Sign {
    let written = &text[name.clone()];
    let line = line_before(text, name.start, MAX_CONTEXT_BYTES);
    let previous = line.split_ascii_whitespace().next_back().unwrap_or_default();
    let previous = previous.rsplit(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or(previous);
    let is_flag = written.starts_with('-') && (line.is_empty() || line.ends_with([' ', '\t']));
    let is_netrc = written == "password" && follows_netrc_login(text, name.start);
    // A macro's value is code, unless it is a string.
    if previous == "define" {
        return Sign::Code;
    }
    if is_flag || is_netrc || DIRECTIVES.contains(&previous) || is_in(BLANK_SETTINGS, written) {
        return Sign::Option;
    }
    if SETTING_COMMANDS.iter().any(|command| line.contains(command)) {
        return Sign::Option;
    }
    // SQL's `PASSWORD 'text'`, Clojure's `:secret "text"`, and Gradle's `keyPassword "text"`.
    let is_keyword = is_in(PASSWORDS, written)
        || line.ends_with(" :")
        || line.ends_with("{:")
        || is_in(DIRECTIVES, previous)
        || previous.is_empty() && words::split(written).count() > 1;
    let rest = skip_blanks(&text[name.end..]);
    // A backtick starts code in prose, and a quote before a sign may end the name's own string.
    let is_before_string = !rest.starts_with('`')
        && quote_length(rest).is_some_and(|quote| !rest[quote..].starts_with(['\\', '%', '/']));
    if is_keyword && is_before_string { Sign::Code } else { Sign::Loose }
}

/// Whether the text before `at` ends like `machine HOST login USER`, on one line or several.
fn follows_netrc_login(text: &str, at: usize) -> bool {
    let before = text_before(text, at, MAX_NETRC_ENTRY_BYTES);
    before.rsplit_once("machine ").is_some_and(|(_, entry)| entry.contains("login "))
}
