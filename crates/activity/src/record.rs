//! One line of the audit log, read without copying it.

use std::borrow::Cow;

use stockade_diagnostics::text;
use stockade_json::{Object, Reader, elements, string};

/// The longest name and the longest sentence that a summary keeps.
const MAX_NAME_CHARS: usize = 256;
const MAX_SENTENCE_CHARS: usize = 1000;

/// The members that most records have. One that is absent, or of another type, is empty.
#[derive(Default)]
pub(crate) struct Record<'a> {
    pub(crate) line: &'a str,
    pub(crate) time: Cow<'a, str>,
    pub(crate) event: Cow<'a, str>,
    pub(crate) addon: Cow<'a, str>,
    pub(crate) tool: Cow<'a, str>,
    pub(crate) outcome: Cow<'a, str>,
    pub(crate) session: Cow<'a, str>,
    pub(crate) client: Cow<'a, str>,
    pub(crate) workspace: Cow<'a, str>,
    pub(crate) ms: u64,
    /// How many secrets were masked. A record that only says that some were counts as one.
    pub(crate) masked: u64,
}

impl<'a> Record<'a> {
    /// Returns `None` for a line that is not a record.
    pub(crate) fn parse(line: &'a str) -> Option<Self> {
        let mut record = Self { line, ..Self::default() };
        let read = Reader::whole(line, |reader| {
            reader.members(|reader, key| {
                record.set(&key.text, reader.value()?);
                Ok(())
            })
        });
        if read.is_err() || record.event.is_empty() { None } else { Some(record) }
    }

    fn set(&mut self, key: &str, json: &'a str) {
        match key {
            "time" => self.time = name(json),
            "event" => self.event = name(json),
            "addon" => self.addon = name(json),
            "tool" => self.tool = name(json),
            "outcome" => self.outcome = name(json),
            "session" => self.session = name(json),
            "client" => self.client = name(json),
            "workspace" => self.workspace = name(json),
            "ms" => self.ms = number(json),
            "masked" => self.masked = self.masked.max(number(json)),
            "redacted" if json == "true" => self.masked = self.masked.max(1),
            _ => {}
        }
    }

    pub(crate) fn is_error(&self) -> bool {
        self.outcome == "error" || self.outcome == "failed"
    }

    /// Reads the line again, for the members that only the rarer records have.
    pub(crate) fn details(&self) -> Details<'a> {
        Details(Object::parse(self.line).unwrap_or_default())
    }
}

pub(crate) struct Details<'a>(Object<'a>);

impl Details<'_> {
    /// Empty if the record has no such text.
    pub(crate) fn text(&self, key: &str) -> String {
        self.0.get(key).and_then(sentence).unwrap_or_default()
    }

    /// A command cannot be shortened, so one that is too long is left out.
    pub(crate) fn command(&self, key: &str) -> Option<String> {
        self.0.string(key).filter(|line| line.len() <= MAX_SENTENCE_CHARS)
    }

    pub(crate) fn texts(&self, key: &str) -> Vec<String> {
        let all = self.0.get(key).and_then(|json| elements(json).ok()).unwrap_or_default();
        all.into_iter().filter_map(sentence).collect()
    }

    pub(crate) fn number(&self, key: &str) -> u64 {
        self.0.get(key).map_or(0, number)
    }

    /// Empty if the record has no such object.
    pub(crate) fn inner(&self, key: &str) -> Details<'_> {
        Details(self.0.object(key))
    }

    pub(crate) fn is_true(&self, key: &str) -> bool {
        self.0.get(key) == Some("true")
    }
}

/// `None` in place of an empty text.
pub(crate) fn present(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

fn name(json: &str) -> Cow<'_, str> {
    let whole = string(json).unwrap_or_default();
    if whole.len() <= MAX_NAME_CHARS {
        return whole;
    }
    text::shorten(&whole, MAX_NAME_CHARS).into_owned().into()
}

fn sentence(json: &str) -> Option<String> {
    Some(text::shorten(&string(json)?, MAX_SENTENCE_CHARS).into_owned())
}

/// No true number in a record needs more than 32 bits, so no sum of these can overflow.
fn number(json: &str) -> u64 {
    json.parse::<u32>().map_or(0, u64::from)
}
