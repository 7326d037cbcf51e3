//! The `Redactor`, which finds secrets and puts a marker in the place of each.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use memchr::memmem;
use regex::Regex;
use stockade_json::RawOffsets;

use crate::known::{KnownValue, RenewedValues};
use crate::marker::{MARKER, markers_in};
use crate::members::{NUMBER_RULE, Name, Names, number_after};
use crate::span::{Span, merged};
use crate::{handed_back, triggers};

/// What each pass masks. Masking one secret can expose another that was joined to it, so masking is
/// repeated. A string that still has a secret in the last pass is masked whole.
const PASSES: [Extent; 5] =
    [Extent::Secret, Extent::Secret, Extent::Secret, Extent::Secret, Extent::WholeString];

/// How much of a string that holds a secret is masked.
#[derive(Clone, Copy)]
enum Extent {
    Secret,
    WholeString,
}

#[derive(Clone, Default)]
pub struct Redactor {
    known: Vec<KnownValue>,
    renewed: Option<RenewedValues>,
    custom: Vec<Regex>,
    exempt: Vec<Regex>,
}

impl Redactor {
    /// Makes a redactor that also masks matches of `custom`. A secret that matches `exempt` is left
    /// alone, unless it is a known value.
    pub fn new(custom: Vec<Regex>, exempt: Vec<Regex>) -> Self {
        Self { custom, exempt, ..Self::default() }
    }

    /// Has this exact value masked wherever it appears, unless the value is very short.
    pub fn add_known(&mut self, value: &str) {
        self.known.extend(KnownValue::new(value));
    }

    /// Returns a handle for known values that come later. Call this before the redactor is cloned.
    pub fn renewed_values(&mut self) -> RenewedValues {
        self.renewed.get_or_insert_default().clone()
    }

    fn for_each_known(&self, mut visit: impl FnMut(&KnownValue)) {
        self.known.iter().for_each(&mut visit);
        if let Some(renewed) = &self.renewed {
            renewed.lock().iter().for_each(visit);
        }
    }

    fn has_known(&self, matches: impl Fn(&KnownValue) -> bool) -> bool {
        let mut is_found = false;
        self.for_each_known(|known| is_found = is_found || matches(known));
        is_found
    }

    /// Masks the secrets in plain text.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        mask_repeatedly(text, |text, extent| self.spans_in_text(text, extent))
    }

    /// Masks the secrets in the strings of valid JSON, which are examined in their decoded form.
    pub fn json<'a>(&self, json: &'a str) -> Cow<'a, str> {
        mask_repeatedly(json, |json, extent| self.spans_in_json(json, extent))
    }

    /// Finds the secrets in the decoded strings, and returns their places in the raw text.
    fn spans_in_json(&self, json: &str, extent: Extent) -> Vec<Span> {
        let mut spans = Vec::new();
        if !self.may_hold_secret(json) {
            return spans;
        }
        let mut names = Names::new(json);
        // The password of a command whose name was an earlier string.
        let mut argument: Option<Span> = None;
        for (raw, decoded) in stockade_json::all_strings(json) {
            let mut found = self.spans_in_text(&decoded, extent);
            if let Some(Span { range, rule }) = argument.take_if(|it| it.range.start < raw.end)
                && found.is_empty()
                && raw.start <= range.start
                && range.end <= raw.end
                && decoded.len() == raw.len()
                && !self.is_exempt(&json[range.clone()])
            {
                found.push(Span { range: range.start - raw.start..range.end - raw.start, rule });
            }
            argument = argument.or_else(|| triggers::password_in_arguments(json, raw.clone()));
            if let Some(name) = names.advance(raw.clone()) {
                self.apply_name(&name, &decoded, &mut found);
            }
            let mut offsets = RawOffsets::new(&json[raw.clone()]);
            for Span { range, rule } in found {
                let start = raw.start + offsets.of(range.start);
                let end = raw.start + offsets.of(range.end);
                spans.push(Span { range: start..end, rule });
            }
            let number = number_after(json, raw.end, &decoded);
            spans.extend(number.filter(|span| !self.is_exempt(&json[span.range.clone()])));
        }
        spans
    }

    /// Adds to what was found in a JSON string, or spares that, as the string's name says.
    fn apply_name(&self, name: &Name<'_>, value: &str, found: &mut Vec<Span>) {
        if found.is_empty() {
            *found = name.secrets_in(value);
            found.retain(|span| !self.is_exempt(&value[span.range.clone()]));
        } else if let [only] = &found[..]
            && only.range.len() == value.len()
            && handed_back::is_opaque(only.rule)
            && name.is_to_hand_back()
            && !self.is_users_secret(value)
        {
            found.clear();
        }
    }

    /// Returns false only if no string in this JSON text can hold a secret.
    fn may_hold_secret(&self, json: &str) -> bool {
        !self.custom.is_empty()
            || triggers::may_have_trigger(json)
            || self.has_known(|known| known.trigger.find(json.as_bytes()).is_some())
    }

    /// Finds what to mask in plain text. The spans are in order and do not overlap.
    fn spans_in_text(&self, text: &str, extent: Extent) -> Vec<Span> {
        let mut found = Vec::new();
        self.for_each_known(|KnownValue { value, .. }| {
            for start in memmem::find_iter(text.as_bytes(), value) {
                let span = Span { range: start..start + value.len(), rule: "known_secret" };
                if !handed_back::names_signer(text, &span) {
                    found.push(span);
                }
            }
        });
        for span in triggers::find_secrets(text) {
            if !self.is_exempt(&text[span.range.clone()]) && !handed_back::is_needed(text, &span) {
                found.push(span);
            }
        }
        for pattern in &self.custom {
            for matched in pattern.find_iter(text) {
                if !matched.is_empty() && !self.is_exempt(matched.as_str()) {
                    found.push(Span { range: matched.range(), rule: "custom_pattern" });
                }
            }
        }
        if found.is_empty() {
            return found;
        }
        let markers = markers_in(text);
        found.retain(|span| !is_inside_marker(&span.range, &markers));
        let found = merged(found);
        match (extent, found.first()) {
            (Extent::WholeString, Some(first)) => {
                vec![Span { range: 0..text.len(), rule: first.rule }]
            }
            _ => found,
        }
    }

    /// Whether the text holds a known value or matches one of the user's patterns.
    fn is_users_secret(&self, text: &str) -> bool {
        self.has_known(|known| text.contains(&known.value))
            || self.custom.iter().any(|pattern| pattern.is_match(text))
    }

    fn is_exempt(&self, secret: &str) -> bool {
        self.exempt.iter().any(|pattern| pattern.is_match(secret))
    }
}

/// Shows only counts, since a known value is a secret and a pattern may spell one out.
impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor")
            .field("known", &self.known.len())
            .field("custom", &self.custom.len())
            .field("exempt", &self.exempt.len())
            .finish()
    }
}

/// Whether the range lies wholly inside one of the `markers`, which must be in order.
fn is_inside_marker(range: &Range<usize>, markers: &[Range<usize>]) -> bool {
    let first_to_end_later = markers.partition_point(|marker| marker.end < range.end);
    markers.get(first_to_end_later).is_some_and(|marker| marker.start <= range.start)
}

/// Masks what `find` returns, pass by pass, until it returns nothing. See [`PASSES`].
fn mask_repeatedly(text: &str, find: impl Fn(&str, Extent) -> Vec<Span>) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for extent in PASSES {
        let spans = find(&text, extent);
        if spans.is_empty() {
            break;
        }
        text = with_markers(&text, spans).into();
    }
    text
}

fn with_markers(text: &str, spans: Vec<Span>) -> String {
    let mut masked = String::with_capacity(text.len());
    let mut copied_up_to = 0;
    for Span { range, rule } in spans {
        let quote = if rule == NUMBER_RULE { "\"" } else { "" };
        masked.extend([&text[copied_up_to..range.start], quote, MARKER, rule, "]", quote]);
        copied_up_to = range.end;
    }
    masked.push_str(&text[copied_up_to..]);
    masked
}
