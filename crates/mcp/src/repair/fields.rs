//! The types that the official clients demand of a definition's optional fields.

use serde_json::json;
use stockade_json::{Object, elements, string};

pub(super) type Fields = &'static [(&'static str, Shape)];

pub(super) enum Shape {
    Text,
    Flag,
    OneOf(&'static [&'static str]),
    /// A number from 0 to 1.
    Fraction,
    WholeNumber,
    Timestamp,
    Object(Fields),
    /// An object that is of no use without a string under this key.
    ObjectWith(&'static str, Fields),
    List(&'static Shape),
}

/// What becomes of a value.
pub(super) enum Fix {
    Keep,
    Replace(String),
    Remove,
}

const ICON: Fields = &[
    ("mimeType", Shape::Text),
    ("sizes", Shape::List(&Shape::Text)),
    ("theme", Shape::OneOf(&["light", "dark"])),
];

/// Of every kind of definition.
pub(super) const COMMON: Fields = &[
    ("title", Shape::Text),
    ("description", Shape::Text),
    ("icons", Shape::List(&Shape::ObjectWith("src", ICON))),
    ("_meta", Shape::Object(&[])),
];

const TOOL_ANNOTATIONS: Fields = &[
    ("title", Shape::Text),
    ("readOnlyHint", Shape::Flag),
    ("destructiveHint", Shape::Flag),
    ("idempotentHint", Shape::Flag),
    ("openWorldHint", Shape::Flag),
];
const EXECUTION: Fields = &[("taskSupport", Shape::OneOf(&["required", "optional", "forbidden"]))];
pub(super) const TOOL: Fields =
    &[("annotations", Shape::Object(TOOL_ANNOTATIONS)), ("execution", Shape::Object(EXECUTION))];

const ARGUMENT: Fields =
    &[("title", Shape::Text), ("description", Shape::Text), ("required", Shape::Flag)];
pub(super) const PROMPT: Fields =
    &[("arguments", Shape::List(&Shape::ObjectWith("name", ARGUMENT)))];

const RESOURCE_ANNOTATIONS: Fields = &[
    ("audience", Shape::List(&Shape::OneOf(&["user", "assistant"]))),
    ("priority", Shape::Fraction),
    ("lastModified", Shape::Timestamp),
];
pub(super) const RESOURCE: Fields = &[
    ("mimeType", Shape::Text),
    ("size", Shape::WholeNumber),
    ("annotations", Shape::Object(RESOURCE_ANNOTATIONS)),
];

/// Gives each field its shape, or removes it. Returns the keys that were changed.
pub(super) fn repair(object: &mut Object<'_>, fields: Fields) -> Vec<&'static str> {
    let mut changed = Vec::new();
    for (key, shape) in fields {
        let Some(value) = object.get(key) else { continue };
        if shape.fix(value).apply(object, key) {
            changed.push(*key);
        }
    }
    changed
}

impl Fix {
    /// Returns whether the object has changed.
    pub(super) fn apply(self, object: &mut Object<'_>, key: &str) -> bool {
        match self {
            Self::Keep => return false,
            Self::Replace(value) => object.set(key, value),
            Self::Remove => object.remove(key),
        }
        true
    }

    fn keep_if(is_valid: bool) -> Self {
        if is_valid { Self::Keep } else { Self::Remove }
    }
}

impl Shape {
    fn fix(&self, value: &str) -> Fix {
        match self {
            Self::Text => fix_text(value),
            Self::Flag => match value {
                "true" | "false" => Fix::Keep,
                "\"true\"" | "1" => Fix::Replace(json!(true).to_string()),
                "\"false\"" | "0" => Fix::Replace(json!(false).to_string()),
                _ => Fix::Remove,
            },
            Self::OneOf(words) => {
                Fix::keep_if(string(value).is_some_and(|word| words.contains(&&*word)))
            }
            Self::Fraction => {
                Fix::keep_if(value.parse().is_ok_and(|n: f64| (0.0..=1.0).contains(&n)))
            }
            Self::WholeNumber => {
                Fix::keep_if(value.parse().is_ok_and(|n: f64| n.fract() == 0.0 && n.abs() < 9e18))
            }
            Self::Timestamp => Fix::keep_if(string(value).is_some_and(|text| is_timestamp(&text))),
            Self::Object(fields) => fix_object(value, None, fields),
            Self::ObjectWith(key, fields) => fix_object(value, Some(key), fields),
            Self::List(element) => fix_list(value, element),
        }
    }
}

fn fix_text(value: &str) -> Fix {
    if value.starts_with('"') {
        return Fix::Keep;
    }
    // A stray comma makes a tuple of a Python string. Several texts are not joined, since the
    // joined text would have passed neither masking nor the scan of definitions.
    match elements(value).as_deref() {
        Ok([only]) if only.starts_with('"') => Fix::Replace((*only).to_owned()),
        _ => Fix::Remove,
    }
}

fn fix_object(value: &str, needed_key: Option<&str>, fields: Fields) -> Fix {
    let Ok(mut object) = Object::parse(value) else { return Fix::Remove };
    if needed_key.is_some_and(|key| object.string(key).is_none()) {
        return Fix::Remove;
    }
    if repair(&mut object, fields).is_empty() {
        Fix::Keep
    } else {
        Fix::Replace(object.to_string())
    }
}

/// A lone element in place of its list is put in one.
fn fix_list(value: &str, element: &Shape) -> Fix {
    let (values, mut has_changed) = match elements(value) {
        Ok(values) => (values, false),
        Err(_) => (vec![value], true),
    };
    let mut kept = Vec::new();
    for value in values {
        let fix = element.fix(value);
        has_changed |= !matches!(fix, Fix::Keep);
        match fix {
            Fix::Keep => kept.push(value.to_owned()),
            Fix::Replace(repaired) => kept.push(repaired),
            Fix::Remove => {}
        }
    }
    match (has_changed, kept.is_empty()) {
        (false, _) => Fix::Keep,
        (true, true) => Fix::Remove,
        (true, false) => Fix::Replace(format!("[{}]", kept.join(","))),
    }
}

/// Whether the text is like `2025-01-31T12:00:00.5+01:00`. The TypeScript clients need the zone.
fn is_timestamp(text: &str) -> bool {
    let (local, has_zone) = match (text.strip_suffix('Z'), text.rsplit_once(['+', '-'])) {
        (Some(local), _) => (local, true),
        (None, Some((local, zone))) => (local, is_offset(zone)),
        (None, None) => return false,
    };
    // `humantime` allows a leap second, and a point with no digit after it.
    has_zone
        && local.get(17..19) != Some("60")
        && local.ends_with(|last: char| last.is_ascii_digit())
        && !local.contains('+')
        && humantime::parse_rfc3339(&format!("{local}Z")).is_ok()
}

fn is_offset(zone: &str) -> bool {
    matches!(
        zone.as_bytes(),
        [b'0' | b'1', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9']
            | [b'2', b'0'..=b'3', b':', b'0'..=b'5', b'0'..=b'9']
    )
}
