//! The definitions of tools, and of prompts, kept as the server wrote them.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{message, write};

pub const MOST_TOOLS: usize = 10_000;

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    pub definition: Box<RawValue>,
}

#[derive(Deserialize)]
struct Named<'a> {
    #[serde(borrow)]
    name: &'a RawValue,
}

impl Tool {
    /// `None` unless the definition is an object with one name.
    pub fn new(definition: Box<RawValue>) -> Option<Self> {
        let name = message::string(raw_name(&definition)?)?.into_owned();
        Some(Self { name, definition })
    }

    /// Appends the definition under another name, which is raw JSON.
    pub fn write_as(&self, out: &mut Vec<u8>, name: &str) {
        if let Some(own) = raw_name(&self.definition) {
            write::spliced(out, self.definition.get(), &mut [(own, name)]);
            out.pop();
        }
    }
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        self.definition.get() == other.definition.get()
    }
}

fn raw_name(definition: &RawValue) -> Option<&str> {
    let object = Some(definition.get()).filter(|text| text.starts_with('{'))?;
    serde_json::from_str(object).ok().map(|named: Named<'_>| named.name.get())
}

/// Whether a call's raw result says that the tool failed. Most are told apart without parsing.
pub fn is_error_result(result: &str) -> bool {
    #[derive(Deserialize)]
    struct Flag {
        #[serde(rename = "isError")]
        is_error: bool,
    }
    const KEY: &str = "\"isError\"";
    let is_set =
        |at: usize| result[at + KEY.len()..].trim_start_matches([' ', '\t', ':']).starts_with('t');
    static SEARCH: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(KEY));
    SEARCH.find_iter(result.as_bytes()).any(is_set)
        && serde_json::from_str(result).is_ok_and(|flag: Flag| flag.is_error)
}
