//! Secrets in JSON whose name is another string than their value, as in `"password": "…"`.

use std::borrow::Cow;
use std::ops::Range;

use crate::names::{MAX_NAME_BYTES, SecretKind, kind_of_secret};
use crate::rules::syntax::{NAME_LABELS, VALUE_LABELS};
use crate::span::{Span, merged};
use crate::verdict::{MIN_VALUE_BYTES, rule_for};
use crate::words::{ends_with_any_case, starts_with_any_case};
use crate::{handed_back, literal, triggers, web_key};

/// The headers whose secret is only a part of their value.
const HEADERS: [&str; 2] = ["authorization", "cookie"];

/// The rule for a JSON number. Its marker needs quotes, and so makes the number a string.
pub(crate) const NUMBER_RULE: &str = "numeric_password";

/// Finds a password that is a whole number, given a string and the place of its closing quote.
pub(crate) fn number_after(json: &str, quote: usize, name: &str) -> Option<Span> {
    let rest = json[quote + 1..].trim_start().strip_prefix(':')?.trim_start();
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    // A name such as `lastPassword` is that of a time.
    let is_password = digits >= MIN_VALUE_BYTES
        && !rest[digits..].starts_with(['.', 'e', 'E'])
        && !starts_with_any_case(name, "last")
        && kind_of_secret(name) == Some(SecretKind::Password);
    let start = json.len() - rest.len();
    is_password.then_some(Span { range: start..start + digits, rule: NUMBER_RULE })
}

/// Follows the strings of a JSON text, to know the name of each. A string is known by its place
/// between its quotes.
pub(crate) struct Names<'a> {
    json: &'a str,
    previous: Option<Range<usize>>,
    /// What names this object's `value`: its `name`, or the member that holds the object.
    label: Option<Range<usize>>,
    /// The name of the list that the strings are in.
    list: Option<Range<usize>>,
}

/// What a string is called.
pub(crate) struct Name<'a> {
    name: Cow<'a, str>,
    /// The JSON text before the name.
    before: &'a str,
    /// The JSON text after the string.
    after: &'a str,
}

impl<'a> Names<'a> {
    pub(crate) fn new(json: &'a str) -> Self {
        Self { json, previous: None, label: None, list: None }
    }

    /// Moves on to the next string, and returns its name if it is long enough to be a secret.
    pub(crate) fn advance(&mut self, string: Range<usize>) -> Option<Name<'a>> {
        let previous = self.previous.replace(string.clone())?;
        let place = self.place_of_name(previous, &string)?;
        if place.len() > MAX_NAME_BYTES || string.len() < MIN_VALUE_BYTES {
            return None;
        }
        let name = stockade_json::string(&self.json[place.start - 1..place.end + 1])?;
        Some(Name { name, before: &self.json[..place.start - 1], after: &self.json[string.end..] })
    }

    /// Finds the string of a `name` that is the next member after this string.
    fn label_after(&self, string: &Range<usize>) -> Option<Range<usize>> {
        let string_after = |end: usize, sign: char| {
            let rest = self.json[end + 1..].trim_start().strip_prefix(sign)?.trim_start();
            literal::quoted(self.json, self.json.len() - rest.len())
        };
        let member = string_after(string.end, ',')?;
        string_after(member.end, ':').filter(|_| is_one_of(NAME_LABELS, &self.json[member]))
    }

    fn place_of_name(
        &mut self,
        previous: Range<usize>,
        string: &Range<usize>,
    ) -> Option<Range<usize>> {
        let between = self.json[previous.end + 1..string.start - 1].trim();
        let written = &self.json[previous.clone()];
        if between == "," {
            let follows_flag = written.starts_with("--") && !written.contains('=');
            return if follows_flag { Some(previous) } else { self.list.clone() };
        }
        self.list = None;
        match between.strip_prefix(':').map(str::trim_start) {
            Some("") if is_one_of(VALUE_LABELS, written) => {
                self.label_after(string).or_else(|| self.label.clone())
            }
            Some("") => {
                if is_one_of(NAME_LABELS, written) {
                    self.label = Some(string.clone());
                }
                Some(previous)
            }
            Some("[") => {
                self.list = Some(previous);
                self.list.clone()
            }
            Some("{") => {
                self.label = Some(previous);
                None
            }
            _ => {
                if between.contains('}') {
                    self.label = None;
                }
                None
            }
        }
    }
}

impl Name<'_> {
    pub(crate) fn is_to_hand_back(&self) -> bool {
        handed_back::is_name_to_hand_back(self.before, &self.name, self.after)
    }

    /// Finds the secrets that this name gives away in its value.
    pub(crate) fn secrets_in(&self, value: &str) -> Vec<Span> {
        // A presigned upload form has the parameters of a signed URL as its fields.
        if starts_with_any_case(&self.name, "x-amz-") {
            return Vec::new();
        }
        if HEADERS.iter().any(|header| ends_with_any_case(&self.name, header)) {
            return self.secrets_in_header(value);
        }
        let rule = rule_for(&self.name, value).filter(|_| !self.is_to_hand_back());
        let rule = rule.or_else(|| web_key::rule_for(self.before, &self.name, value, self.after));
        rule.map(|rule| Span { range: 0..value.len(), rule }).into_iter().collect()
    }

    fn secrets_in_header(&self, value: &str) -> Vec<Span> {
        let line = format!("{}: {value}", self.name);
        let offset = line.len() - value.len();
        let mut secrets = merged(triggers::find_secrets(&line));
        secrets.retain(|secret| secret.range.start >= offset);
        for Span { range, .. } in &mut secrets {
            *range = range.start - offset..range.end - offset;
        }
        secrets
    }
}

fn is_one_of(labels: &[&str], name: &str) -> bool {
    labels.iter().any(|label| ends_with_any_case(name, label)) && !name.contains(['_', '-', '.'])
}
