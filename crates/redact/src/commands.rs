//! Passwords that are known by their place in a command line or in a call.

use std::ops::Range;

use crate::literal::{self, quote_length};
use crate::names::SecretKind;
use crate::rules::commands::{Command, Part, Place};
use crate::span::Span;
use crate::values::is_stock;
use crate::verdict::{looks_chosen, rule_for_kind};
use crate::words::{
    holds_any, is_inside_word, line_before, offset_in, starts_with_any_case, window,
};

const MAX_COMMAND_BYTES: usize = 1024;
const MAX_USER_BYTES: usize = 80;
const MAX_COLUMNS_BYTES: usize = 160;
const MAX_WORDS: usize = 48;
const MAX_BUNDLED_FLAGS: usize = 7;
const MAX_LOGIN_ARGUMENTS: usize = 8;
const MAX_CALL_BYTES: usize = 400;

/// Finds the password of a command, given the place of the program's name.
pub(crate) fn in_command(command: &Command, text: &str, program: Range<usize>) -> Option<Span> {
    let name = &text[program.clone()];
    let starts_word = name.starts_with(['_', ':', '-']) || !is_inside_word(text, program.start);
    let after = &text[program.end..];
    let is_echoed = matches!(command.place, Place::Echoed);
    let ends_word =
        name.ends_with(' ') || after.starts_with(' ') || quote_length(after).is_some() || is_echoed;
    // SQL's words are prose too, unless they are in capitals or about a user.
    let is_prose = name.starts_with("identified")
        && !holds_any(line_before(text, program.start, MAX_USER_BYTES), &["user ", "grant "]);
    if !starts_word || !ends_word || is_prose {
        return None;
    }
    let arguments_start = program.end + quote_length(after).unwrap_or_default();
    let mut words = Words::new(text, arguments_start, name.trim_end());
    let (word, kind) = match command.place {
        Place::Flag(flags) => (value_of_flag(text, words, flags)?, SecretKind::SetPassword),
        Place::Joined(start) => {
            let word = words.find(|word| text[word.clone()].starts_with(start))?;
            (unquoted(text, word.start + start.len()..word.end), SecretKind::SetPassword)
        }
        Place::Word(position) => {
            let word = words.filter(|word| !text[word.clone()].starts_with('-')).nth(position)?;
            // Prose names a command too, and goes on with ordinary words.
            let is_quoted = quote_length(&text[word.end..]).is_some();
            (word, if is_quoted { SecretKind::Password } else { SecretKind::MaybePassword })
        }
        Place::LastWordWith(letter) => {
            let is_flag = |word: &str| word.starts_with('-') && word.contains(letter);
            words.find(|word| is_flag(&text[word.clone()]))?;
            (words.last()?, SecretKind::Password)
        }
        Place::Unmistakable => {
            (unmistakable_word(text, arguments_start)?, SecretKind::MaybePassword)
        }
        Place::Login => {
            words.nth(1).filter(|word| &text[word.clone()] == "/")?;
            let word = words.next()?;
            let length = text[word.clone()].trim_end_matches(['.', ',', ')']).len();
            (word.start..word.start + length, SecretKind::MaybePassword)
        }
        Place::Echoed => (echoed(text, program.start)?, SecretKind::Password),
    };
    let range = match command.part {
        Part::Whole => word,
        Part::After(separator) => {
            let start = word.start + text[word.clone()].find(separator)? + 1;
            // Some services take their key as the user's name, with no password.
            if start == word.end {
                let range = word.start..start - 1;
                let rule = rule_for_kind(SecretKind::MaybeKey, "", &text[range.clone()])?;
                return Some(Span { range, rule });
            }
            // Oracle's `user/password@host`.
            let host = text[start..word.end].rfind('@').filter(|_| separator == '/');
            start..host.map_or(word.end, |at| start + at)
        }
    };
    let rule = rule_for_kind(kind, "", &text[range.clone()])?;
    Some(Span { range, rule })
}

/// Splits at blanks alone, since the paths of Windows have backslashes.
fn unmistakable_word(text: &str, at: usize) -> Option<Range<usize>> {
    let line = window(text, at, MAX_CALL_BYTES).lines().next()?;
    let words =
        line.split(' ').take(MAX_LOGIN_ARGUMENTS).filter(|word| !word.starts_with(['/', '-']));
    let words = words.filter_map(|word| {
        word.trim_start_matches(['"', '\'', '>']).split(['"', '\'', '\\']).next()
    });
    let word = words.filter(|word| looks_chosen(word)).last()?;
    let start = offset_in(text, word);
    Some(start..start + word.len())
}

fn value_of_flag(text: &str, mut words: Words<'_>, flags: &[&str]) -> Option<Range<usize>> {
    while let Some(word) = words.next() {
        for flag in flags {
            if ends_bundle(&text[word.clone()], flag) {
                return words.next();
            }
            let Some(rest) = text[word.clone()].strip_prefix(flag) else { continue };
            if rest.is_empty() {
                return words.next().filter(|value| !text[value.clone()].starts_with('-'));
            }
            let is_short = flag.len() == 2;
            if let Some(value) = rest.strip_prefix('=').or(is_short.then_some(rest))
                && value.contains(|c: char| !c.is_ascii_lowercase() && c != '-')
            {
                return Some(unquoted(text, word.end - value.len()..word.end));
            }
        }
    }
    None
}

/// Whether a word is several short flags, as `-fsSLu` is, and this flag is the last.
fn ends_bundle(word: &str, flag: &str) -> bool {
    let Some(letters) = word.strip_prefix('-') else { return false };
    let is_bundle = (2..MAX_BUNDLED_FLAGS).contains(&letters.len())
        && letters.bytes().all(|c| c.is_ascii_alphabetic());
    is_bundle && flag == "-u" && letters.ends_with('u')
}

/// Finds what `echo` or `printf` prints, earlier on the line of the command at `at`.
fn echoed(text: &str, at: usize) -> Option<Range<usize>> {
    let line = line_before(text, at, MAX_CALL_BYTES);
    let before_pipe = &line[..line.rfind('|')?];
    let echo = before_pipe.rfind("echo ").or_else(|| before_pipe.rfind("printf "))?;
    Words::new(text, at - line.len() + echo, "").skip(1).last()
}

/// Narrows a value such as the `'text'` of `-p'text'` to what is between its quotes.
fn unquoted(text: &str, value: Range<usize>) -> Range<usize> {
    literal::quoted(text, value.start).unwrap_or(value)
}

/// The words of a command up to its end, each without the quotes around it.
struct Words<'a> {
    /// Ends where the longest command would.
    text: &'a str,
    at: usize,
    /// The command ends where the program is named again, so no word is read over and over.
    program: &'a str,
    count: usize,
}

impl<'a> Words<'a> {
    fn new(text: &'a str, at: usize, program: &'a str) -> Self {
        Self { text: window(text, 0, at + MAX_COMMAND_BYTES), at, program, count: 0 }
    }

    /// Skips blanks, a backslash that continues the line, and the commas of a list of arguments.
    fn skip_separators(&mut self) {
        let separators = [" ", "\t", ",\n", ",", "\\\n", "\\\r\n", "\\\\\\n"];
        while let Some(found) = separators.iter().find(|it| self.text[self.at..].starts_with(**it))
        {
            self.at += found.len();
        }
    }
}

impl Iterator for Words<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        self.skip_separators();
        self.count += 1;
        let (start, rest) = (self.at, &self.text[self.at..]);
        if self.count > MAX_WORDS || rest.starts_with(['|', '&', ';', '>', '#', '`', ']']) {
            return None;
        }
        if let Some(quote) = quote_length(rest) {
            let word = literal::quoted(self.text, start)?;
            self.at = word.end + quote;
            return Some(word);
        }
        let length = rest.find(|c: char| c.is_ascii_whitespace() || "\"'`\\;".contains(c));
        let mut end = start + length.unwrap_or(rest.len());
        // A quote inside a word opens a flag's value, or closes the string that holds the command.
        let opens_value =
            rest.starts_with('-') && (end - start == 2 || self.text[..end].ends_with('='));
        if opens_value && let Some(inside) = literal::quoted(self.text, end) {
            end = inside.end + quote_length(&self.text[inside.end..])?;
        }
        self.at = end;
        let word = &self.text[start..end];
        let is_over = word.is_empty() || word.eq_ignore_ascii_case(self.program) && self.count < 3;
        (!is_over).then_some(start..end)
    }
}

/// Finds the password among a call's arguments, given the place of the call's start.
pub(crate) fn in_call(text: &str, call: Range<usize>, position: usize) -> Option<Span> {
    let range =
        string_argument(text, call.end, position).filter(|it| !is_stock(&text[it.clone()]))?;
    let rule = rule_for_kind(SecretKind::Password, "", &text[range.clone()])?;
    Some(Span { range, rule })
}

/// Finds the last argument that can only be a secret, given the place of the call's start.
pub(crate) fn in_login_call(text: &str, call: Range<usize>) -> Option<Span> {
    let text = window(text, 0, call.end + MAX_CALL_BYTES);
    let starts =
        std::iter::successors(next_argument(text, call.end), |at| next_argument(text, *at));
    starts
        .take(MAX_LOGIN_ARGUMENTS)
        .filter_map(|at| literal::quoted(text, text.len() - text[at..].trim_start().len()))
        .filter_map(|range| {
            let value = &text[range.clone()];
            let kind =
                if looks_chosen(value) { SecretKind::MaybePassword } else { SecretKind::MaybeKey };
            Some(Span { rule: rule_for_kind(kind, "", value)?, range })
        })
        .last()
}

/// Finds a column's string in `(a, b) VALUES ('a', 'b')`, given the place of the column's name.
pub(crate) fn inserted_string(text: &str, column: &Range<usize>) -> Option<Range<usize>> {
    let after = window(text, column.end, MAX_COLUMNS_BYTES);
    let (_, after_columns) = after.split_once(')')?;
    let keyword = after_columns.trim_start();
    if !starts_with_any_case(keyword, "values") {
        return None;
    }
    let row = keyword["values".len()..].trim_start().strip_prefix('(')?;
    let (_, earlier) = line_before(text, column.start, MAX_COLUMNS_BYTES).rsplit_once('(')?;
    string_argument(text, column.end + after.len() - row.len(), earlier.matches(',').count())
}

/// Finds the string at a position in the list that starts at `at`, after its bracket.
fn string_argument(text: &str, mut at: usize, position: usize) -> Option<Range<usize>> {
    let text = window(text, 0, at + MAX_CALL_BYTES);
    for _ in 0..position {
        at = next_argument(text, at)?;
    }
    literal::string_in_code(text, text.len() - text[at..].trim_start().len())
}

/// Finds the place after the comma that ends the argument at `at`.
fn next_argument(text: &str, mut at: usize) -> Option<usize> {
    let mut depth = 0_usize;
    loop {
        at += text[at..].find(|c: char| "()[]{},\"'\\".contains(c))?;
        if let Some(string) = literal::quoted(text, at) {
            at = string.end + quote_length(&text[string.end..])?;
            continue;
        }
        match text.as_bytes()[at] {
            b',' if depth == 0 => return Some(at + 1),
            b'(' | b'[' | b'{' if depth < 3 => depth += 1,
            b'(' | b'[' | b'{' => return None,
            b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
            _ => {}
        }
        at += 1;
    }
}
