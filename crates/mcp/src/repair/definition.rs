//! Makes a listed tool, prompt, resource or template one that every official client takes.
//!
//! A definition has been masked, scanned and approved before it is repaired. So a repair only
//! moves or removes the addon's values, or adds fixed text. It never decodes or joins them.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::{Value, json};
use stockade_json::{Object, without_lone_surrogates};

use super::fields::{self, Fields};
use super::schema;
use super::schema_ids::SchemaIds;
use crate::revision::Era;

const MAX_QUOTED_NAME_CHARS: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// With the era of the tool's server, which decides what its output may be.
    Tool(Era),
    Prompt,
    Resource,
    Template,
}

#[derive(Debug)]
pub struct Repaired<'a> {
    /// `None` if the definition has to be left out. One that needed no repair is borrowed.
    pub json: Option<Cow<'a, str>>,
    /// What was done, for the user. It holds the addon's name for the definition.
    pub note: Option<String>,
}

impl Kind {
    /// The key of the list in a result.
    pub fn list_key(self) -> &'static str {
        match self {
            Self::Tool(_) => "tools",
            Self::Prompt => "prompts",
            Self::Resource => "resources",
            Self::Template => "resourceTemplates",
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Tool(_) => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
            Self::Template => "resource template",
        }
    }

    /// The key of the string that a request asks for the item by.
    fn identifying_key(self) -> &'static str {
        match self {
            Self::Tool(_) | Self::Prompt => "name",
            Self::Resource => "uri",
            Self::Template => "uriTemplate",
        }
    }

    fn fields(self) -> Fields {
        match self {
            Self::Tool(_) => fields::TOOL,
            Self::Prompt => fields::PROMPT,
            Self::Resource | Self::Template => fields::RESOURCE,
        }
    }

    fn title(self, name: &str) -> String {
        let name: String = name.chars().take(MAX_QUOTED_NAME_CHARS).collect();
        format!("{} `{name}`", self.label())
    }
}

/// Repairs one item of a list, which is given as raw JSON.
pub fn definition(kind: Kind, json: &str) -> Repaired<'_> {
    let left_out = |note| Repaired { json: None, note: Some(note) };
    // The Python client cannot parse a message that holds half of a surrogate pair.
    let well_formed = without_lone_surrogates(json);
    let mut object = Object::parse(&well_formed).unwrap_or_default();
    let key = kind.identifying_key();
    let Some(name) = object.string(key) else {
        return left_out(format!("a {} is left out: it has no `{key}`", kind.label()));
    };

    let mut changed = fields::repair(&mut object, fields::COMMON);
    changed.extend(fields::repair(&mut object, kind.fields()));
    let mut remarks = Vec::new();
    match kind {
        Kind::Tool(era) => {
            match schema::repair_input(&mut object) {
                Ok(false) => {}
                Ok(true) => changed.push("inputSchema"),
                Err(flaw) => {
                    let title = kind.title(&name);
                    return left_out(format!("{title} is left out: its `inputSchema` {flaw}"));
                }
            }
            match schema::repair_output(&mut object, era) {
                Ok(false) => {}
                Ok(true) => changed.push("outputSchema"),
                Err(flaw) => {
                    object.remove("outputSchema");
                    remarks.push(format!("removed its `outputSchema`, which {flaw}"));
                }
            }
        }
        Kind::Resource | Kind::Template if object.string("name").is_none() => {
            object.set("name", json!(name));
            changed.push("name");
        }
        Kind::Prompt | Kind::Resource | Kind::Template => {}
    }

    if !changed.is_empty() {
        remarks.insert(0, format!("repaired `{}`", changed.join("`, `")));
    }
    if matches!(well_formed, Cow::Owned(_)) {
        remarks.push("replaced half of a surrogate pair".to_owned());
    }
    if remarks.is_empty() {
        return Repaired { json: Some(json.into()), note: None };
    }
    let note = format!("{}: {}", kind.title(&name), remarks.join("; "));
    Repaired { json: Some(object.to_string().into()), note: Some(note) }
}

/// Repairs all of one addon's list. Returns the items to serve, and the notes for the user.
pub fn list<'a>(
    kind: Kind,
    items: impl IntoIterator<Item = &'a str>,
) -> (Vec<Cow<'a, str>>, Vec<String>) {
    let mut kept = Vec::new();
    let mut notes = Vec::new();
    let mut names = HashSet::new();
    let mut schema_ids = SchemaIds::default();
    for item in items {
        let Repaired { json, note } = definition(kind, item);
        notes.extend(note);
        let Some(mut json) = json else { continue };
        if matches!(kind, Kind::Tool(_) | Kind::Prompt) {
            let name = Object::parse(&json).unwrap_or_default().string("name").unwrap_or_default();
            if names.contains(&name) {
                notes.push(format!("{} is listed again; the first is served", kind.title(&name)));
                continue;
            }
            if let Some(distinct) = schema_ids.make_distinct(&json) {
                notes.push(format!("{}: removed an `$id` that is taken", kind.title(&name)));
                json = distinct.into();
            }
            names.insert(name);
        }
        kept.push(json);
    }
    (kept, notes)
}

/// A server's capabilities, with an object for each that it has announced as `true`, or as the
/// `[]` that PHP and Lua write for an empty object.
pub fn capabilities(mut announced: Value) -> Value {
    for name in ["tools", "prompts", "resources", "completions", "logging"] {
        if let Some(capability) = announced.get_mut(name)
            && (*capability == true || capability.is_array())
        {
            *capability = json!({});
        }
    }
    announced
}
