//! Questions about YAML. They follow the parser's events, so an alias is never expanded.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Tag};

use crate::answer::{NoAnswer, Result};
use crate::decode;
use crate::family::Family;

/// The most keys of open mappings and anchored scalars that are kept at once.
const MAX_KEPT_SCALARS: usize = 4_000_000;

pub(crate) const YAML: Family = Family {
    manifests: include_str!("../manifests/yaml.toml"),
    questions: &[
        ("yaml.parses", parses),
        ("yaml.has-duplicate-keys", has_duplicate_keys),
        ("yaml.has-multiple-documents", |file| Ok(count_documents(file)? > 1)),
    ],
};

impl From<ScanError> for NoAnswer {
    fn from(error: ScanError) -> Self {
        match error.kind() {
            ErrorKind::RecursionLimitExceeded
            | ErrorKind::AnchorCountOverflow
            | ErrorKind::DirectiveByteLimitExceeded { .. }
            | ErrorKind::TooManyReservedDirectiveParams { .. } => Self::LimitExceeded,
            _ => Self::SyntaxError,
        }
    }
}

fn parses(file: &[u8]) -> Result<bool> {
    match count_documents(file) {
        Ok(_) => Ok(true),
        // YAML allows only the encodings of Unicode.
        Err(NoAnswer::SyntaxError | NoAnswer::UnknownEncoding) => Ok(false),
        Err(reason) => Err(reason),
    }
}

fn count_documents(file: &[u8]) -> Result<usize> {
    let mut count = 0;
    for event in Parser::new_from_str(&decode::plain_text(file)?) {
        if let (Event::DocumentStart { .. }, _) = event? {
            count += 1;
        }
    }
    Ok(count)
}

fn has_duplicate_keys(file: &[u8]) -> Result<bool> {
    let text = decode::plain_text(file)?;
    let mut search = KeySearch::default();
    for event in Parser::new_from_str(&text) {
        search.follow(event?.0);
        if search.open_key_count + search.anchored.len() > MAX_KEPT_SCALARS {
            return Err(NoAnswer::LimitExceeded);
        }
    }
    if !search.has_duplicate && search.has_uncompared_keys {
        return Err(NoAnswer::Unsupported("a mapping with several keys that are collections"));
    }
    Ok(search.has_duplicate)
}

#[derive(Default)]
struct KeySearch<'a> {
    /// Each open mapping, and `None` for each open sequence.
    open: Vec<Option<Mapping<'a>>>,
    open_key_count: usize,
    /// The document's scalars that have an anchor, since an alias can be a key.
    anchored: HashMap<usize, Rc<Scalar<'a>>>,
    has_duplicate: bool,
    has_uncompared_keys: bool,
}

#[derive(Default)]
struct Mapping<'a> {
    expects_value: bool,
    scalar_keys: HashSet<Rc<Scalar<'a>>>,
    has_collection_key: bool,
}

impl<'a> KeySearch<'a> {
    fn follow(&mut self, event: Event<'a>) {
        let anchor = event.anchor_id();
        match event {
            Event::DocumentStart { .. } => self.anchored.clear(),
            Event::Scalar { value, style, tag, .. } => {
                let scalar = Rc::new(Scalar::resolve(value, style, tag.as_deref()));
                if let Some(anchor) = anchor {
                    self.anchored.insert(anchor, Rc::clone(&scalar));
                }
                self.add_node(Some(scalar));
            }
            Event::Alias { anchor_id, .. } => self.add_node(self.anchored.get(&anchor_id).cloned()),
            Event::SequenceStart { .. } => {
                self.add_node(None);
                self.open.push(None);
            }
            Event::MappingStart { .. } => {
                self.add_node(None);
                self.open.push(Some(Mapping::default()));
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                if let Some(Some(mapping)) = self.open.pop() {
                    self.open_key_count -= mapping.scalar_keys.len();
                }
            }
            _ => {}
        }
    }

    /// Adds a scalar, or with `None` a collection, to the innermost open collection.
    fn add_node(&mut self, scalar: Option<Rc<Scalar<'a>>>) {
        let Some(Some(mapping)) = self.open.last_mut() else { return };
        let is_key = !mapping.expects_value;
        mapping.expects_value = is_key;
        if !is_key {
            return;
        }
        let Some(key) = scalar else {
            self.has_uncompared_keys |= mapping.has_collection_key;
            mapping.has_collection_key = true;
            return;
        };
        if mapping.scalar_keys.insert(key) {
            self.open_key_count += 1;
        } else {
            self.has_duplicate = true;
        }
    }
}

/// A scalar's type and value in the core schema of YAML 1.2. So `1` equals `0x1`, but not `"1"`.
#[derive(PartialEq, Eq, Hash)]
enum Scalar<'a> {
    Null,
    Boolean(bool),
    Integer(i128),
    Float { bits: u64 },
    String(Cow<'a, str>),
    OtherType { tag: String, value: Cow<'a, str> },
}

impl<'a> Scalar<'a> {
    fn resolve(value: Cow<'a, str>, style: ScalarStyle, tag: Option<&Tag>) -> Self {
        let Some(tag) = tag else {
            let is_plain = matches!(style, ScalarStyle::Plain { .. });
            let typed = if is_plain { Self::typed(&value) } else { None };
            return typed.unwrap_or(Self::String(value));
        };
        let typed = match tag.core_suffix() {
            Some("str") => return Self::String(value),
            Some("null" | "bool" | "int") => Self::typed(&value),
            Some("float") => Self::float(&value),
            _ => None,
        };
        match (typed, [tag.handle(), tag.suffix()].concat()) {
            (Some(typed), _) => typed,
            (None, tag) if tag == "!" => Self::String(value),
            (None, tag) => Self::OtherType { tag, value },
        }
    }

    /// Returns what an unquoted text stands for, unless that is a string.
    fn typed(text: &str) -> Option<Self> {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => return Some(Self::Null),
            "true" | "True" | "TRUE" => return Some(Self::Boolean(true)),
            "false" | "False" | "FALSE" => return Some(Self::Boolean(false)),
            _ => {}
        }
        let integer = match text.split_at_checked(2) {
            Some(("0x", digits)) => i128::from_str_radix(digits, 16),
            Some(("0o", digits)) => i128::from_str_radix(digits, 8),
            _ => text.parse(),
        };
        match integer {
            Ok(integer) => Some(Self::Integer(integer)),
            // Integers too long to parse would round to the same float, so their text is compared.
            Err(_) if text.contains(['.', 'e', 'E']) => Self::float(text),
            Err(_) => None,
        }
    }

    fn float(text: &str) -> Option<Self> {
        let number = match text {
            ".nan" | ".NaN" | ".NAN" => f64::NAN,
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => f64::INFINITY,
            "-.inf" | "-.Inf" | "-.INF" => f64::NEG_INFINITY,
            // A commit's hash such as `12e4567` overflows, and would equal every other that does.
            _ => text.parse().ok().filter(|number: &f64| number.is_finite())?,
        };
        Some(Self::Float { bits: number.to_bits() })
    }
}
