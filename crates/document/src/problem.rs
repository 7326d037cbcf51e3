//! A mistake in a document, with its place and its fix.

use std::fmt;
use std::ops::RangeInclusive;

use serde_json::Value;
use stockade_diagnostics::{Hint, text};

/// Something wrong in a document. The caller that read the file adds the file's name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub line: Option<usize>,
    pub key: Option<String>,
    pub message: String,
    pub hint: Option<String>,
}

impl Problem {
    pub fn new(message: impl Into<String>) -> Self {
        Self { line: None, key: None, message: message.into(), hint: None }
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Starts the message with the name of the member at fault, for a value that is a table.
    pub fn about(self, member: &str) -> Self {
        Self { message: format!("`{member}`: {}", self.message), ..self }
    }

    pub(crate) fn at_line(self, line: Option<usize>) -> Self {
        Self { line, ..self }
    }

    /// Reports a value of the wrong kind. The value itself is not shown, since it may be a secret.
    pub fn expected(wanted: &str, found: &Value) -> Self {
        let kind = match found {
            Value::Null => "nothing",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "a table",
        };
        Self::new(format!("expected {wanted}, found {kind}"))
    }

    pub fn not_one_of(found: &Value, words: &[&str]) -> Self {
        let all = words.iter().map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(", ");
        let Some(typed) = found.as_str() else {
            return Self::expected(&format!("one of {all}"), found);
        };
        let problem = Self::new(format!("\"{}\" is not one of {all}", text::shorten(typed, 60)));
        match text::closest(typed, words.iter().copied()) {
            Some(word) => problem.with_hint(format!("did you mean \"{word}\"?")),
            None => problem,
        }
    }

    /// Makes a check, for [`Table::checked`](crate::Table::checked), that a number is in `range`.
    pub fn range_check(range: RangeInclusive<u64>) -> impl Fn(&u64) -> Result<(), Self> {
        move |number| {
            if range.contains(number) {
                return Ok(());
            }
            Err(Self::new(format!("must be from {} to {}", range.start(), range.end())))
        }
    }

    pub fn json(error: &serde_json::Error) -> Self {
        let full_message = error.to_string();
        let reason = match full_message.rsplit_once(" at line ") {
            Some((reason, _position)) => reason,
            None => &full_message,
        };
        let message = format!("not valid JSON of the expected shape: {reason}");
        Self::new(text::shorten(&message, 200)).at_line(Some(error.line().max(1)))
    }

    /// Reports a syntax error at `offset` in `source`. The hint names any character on that line
    /// that looks right and is not.
    pub(crate) fn syntax(format: &str, message: &str, source: &str, offset: Option<usize>) -> Self {
        let problem = Self::new(format!("not valid {format}: {}", message.trim()));
        let Some(offset) = offset else { return problem };
        let number = line_at(source.as_bytes(), offset);
        let problem = problem.at_line(Some(number));
        let line = source.split('\n').nth(number - 1).unwrap_or_default();
        if line.contains(['“', '”', '‘', '’']) {
            problem.with_hint("that line has curly quotes; type straight ones")
        } else if line.contains(['\u{A0}', '\u{200B}', '\u{FEFF}']) {
            problem.with_hint("that line has a no-break space or an invisible character; retype it")
        } else if line.trim_end().contains('\r') {
            problem.with_hint("lines end in a lone carriage return; save with LF or CRLF")
        } else {
            problem
        }
    }

    /// Formats the problem as `file:line: key: message (hint)`.
    pub fn as_warning_in(&self, file: impl fmt::Display) -> String {
        let located = self.in_file(file);
        match &self.hint {
            Some(hint) => format!("{located} ({hint})"),
            None => located,
        }
    }

    /// Formats the problem as `file:line: key: message`.
    pub fn in_file(&self, file: impl fmt::Display) -> String {
        match self.line {
            Some(line) => format!("{file}:{line}: {self}"),
            None => format!("{file}: {self}"),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(key) = &self.key {
            write!(f, "`{key}`: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

impl Hint for Problem {
    fn hint(&self) -> Option<String> {
        self.hint.clone()
    }
}

/// The number of the line that holds the byte at `offset`, counted from 1.
pub(crate) fn line_at(text: &[u8], offset: usize) -> usize {
    1 + memchr::memchr_iter(b'\n', &text[..offset.min(text.len())]).count()
}
