//! Lines of text and JSON.

use std::io::{self, Write};

use console::{Style, StyledObject, style};
use serde::Serialize;
use stockade_diagnostics::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Out,
    Err,
}

impl Stream {
    pub(crate) fn say(self, text: &str) {
        self.write_line(&text::lines(text));
    }

    pub(crate) fn heading(self, text: &str) {
        self.write_line(&self.style().bold().apply_to(text::one_line(text)).to_string());
    }

    /// The text must be escaped already.
    pub(super) fn write_line(self, text: &str) {
        match self {
            Self::Out => write_result(text),
            Self::Err => write_to_terminal(&format!("{text}\n")),
        }
    }

    pub(super) fn style(self) -> Style {
        match self {
            Self::Out => Style::new(),
            Self::Err => Style::new().for_stderr(),
        }
    }
}

fn write_result(text: &str) {
    match writeln!(io::stdout(), "{text}") {
        Ok(()) => {}
        // The reader has seen enough, as `head` does.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => {}
        Err(cause) => {
            error(&format!("could not write the result: {cause}"));
            std::process::exit(1);
        }
    }
}

/// Writes escaped text to standard error, without a line end.
pub(super) fn write_to_terminal(text: &str) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Prints a result.
pub(crate) fn say(text: &str) {
    Stream::Out.say(text);
}

/// Prints progress, or anything else that is not the result.
pub(crate) fn status(text: &str) {
    Stream::Err.say(text);
}

pub(crate) fn error(text: &str) {
    labelled(style("error:").red(), text);
}

pub(crate) fn error_with_hint(text: &str, next_step: Option<&str>) {
    error(text);
    if let Some(next_step) = next_step {
        hint(next_step);
    }
}

pub(crate) fn warn(text: &str) {
    labelled(style("warning:").yellow(), text);
}

pub(crate) fn hint(text: &str) {
    labelled(style("hint:").cyan(), text);
}

fn labelled(label: StyledObject<&str>, text: &str) {
    Stream::Err.write_line(&format!("{} {}", label.bold().for_stderr(), text::lines(text)));
}

pub(crate) fn json(value: &impl Serialize) {
    raw_json(&serde_json::to_string_pretty(value).unwrap_or_default());
}

/// JSON escapes only some of the characters that a terminal acts on, so the rest are escaped here.
pub(crate) fn raw_json(json: &str) {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if character >= ' ' && text::is_unprintable(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                safe += &format!("\\u{unit:04x}");
            }
        } else {
            safe.push(character);
        }
    }
    Stream::Out.write_line(&safe);
}
