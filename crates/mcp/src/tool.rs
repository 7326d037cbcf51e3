//! The definitions of tools, and of prompts, kept as the server wrote them.

use serde_json::value::RawValue;
use stockade_json::{Error, Reader, string};

use crate::reply::ResultFlags;
use crate::write;

pub const MAX_TOOLS: usize = 10_000;

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    pub definition: Box<RawValue>,
}

impl Tool {
    /// `None` unless the definition is an object with one name.
    pub fn new(definition: Box<RawValue>) -> Option<Self> {
        let name = string(raw_name(definition.get())?)?.into_owned();
        Some(Self { name, definition })
    }

    /// The definition under another name, which is given as raw JSON.
    pub fn renamed(&self, name: &str) -> String {
        let definition = self.definition.get();
        match raw_name(definition) {
            Some(own_name) => write::replaced(definition, own_name, name),
            None => definition.to_owned(),
        }
    }
}

impl PartialEq for Tool {
    fn eq(&self, other: &Self) -> bool {
        self.definition.get() == other.definition.get()
    }
}

/// The value under `name`, as a slice of the definition. `None` if there is not exactly one.
fn raw_name(definition: &str) -> Option<&str> {
    let mut name = None;
    let read = Reader::whole(definition, |reader| {
        reader.members(|reader, key| {
            let value = reader.value()?;
            if key.text == "name" && name.replace(value).is_some() {
                return Err(Error::AmbiguousKey("name"));
            }
            Ok(())
        })
    });
    read.ok()?;
    name
}

/// Whether a call's raw result says that the tool failed.
pub fn is_error_result(result: &str) -> bool {
    ResultFlags::of(result).is_error
}
