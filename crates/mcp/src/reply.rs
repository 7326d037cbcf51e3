//! What a response says: a result or an error.

use std::borrow::Cow;
use std::fmt::Display;

use serde_json::json;
use stockade_json::{Error, Reader, could_be_read_as, string};

use crate::code;

/// The `resultType` of a modern result that asks the client for input.
pub const INPUT_REQUIRED: &str = "input_required";

/// A response's result or its error, as raw JSON.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Reply<'a> {
    Result(Cow<'a, str>),
    Error(Cow<'a, str>),
}

impl<'a> Reply<'a> {
    pub fn result(json: impl Into<Cow<'a, str>>) -> Self {
        Self::Result(json.into())
    }

    pub fn error(code: i32, message: impl Display) -> Self {
        Self::Error(json!({ "code": code, "message": message.to_string() }).to_string().into())
    }

    /// A tool's result that reports a failure. Clients show this to the model, which they do not
    /// do with a protocol error.
    pub fn tool_error(text: impl Display) -> Self {
        let content = json!([{ "type": "text", "text": text.to_string() }]);
        Self::result(json!({ "content": content, "isError": true }).to_string())
    }

    pub fn json(&self) -> &str {
        let (Self::Result(json) | Self::Error(json)) = self;
        json
    }

    /// `None` for a result, and for an error without a readable code.
    pub fn error_code(&self) -> Option<i32> {
        match self {
            Self::Result(_) => None,
            Self::Error(error) => code::of(error),
        }
    }

    pub fn into_owned(self) -> Reply<'static> {
        match self {
            Self::Result(json) => Reply::Result(json.into_owned().into()),
            Self::Error(json) => Reply::Error(json.into_owned().into()),
        }
    }
}

/// What the top level of a result says. These are noted while the message is checked, so that the
/// usual result is read only once.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ResultFlags {
    /// The tool reports a failure.
    pub is_error: bool,
    /// Some parser could read the result as asking the client for input.
    pub may_ask: bool,
}

impl ResultFlags {
    /// The flags of a raw result. Text that is not JSON has none.
    pub fn of(result: &str) -> Self {
        Reader::whole(result, Self::read).unwrap_or_default()
    }

    /// Consumes the next value, which is a result.
    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
        let mut flags = Self::default();
        if !reader.is_at_object() {
            reader.skip()?;
            return Ok(flags);
        }
        reader.members(|reader, key| {
            let value = reader.value()?;
            flags.is_error |= key.text == "isError" && value == "true";
            flags.may_ask |= could_ask(&key.text, value);
            Ok(())
        })?;
        Ok(flags)
    }
}

/// Whether some parser could read this member of a result as a request for input.
pub fn could_ask(key: &str, raw_value: &str) -> bool {
    if could_be_read_as(key, "resultType") {
        return string(raw_value).is_some_and(|kind| could_be_read_as(&kind, INPUT_REQUIRED));
    }
    could_be_read_as(key, "inputRequests") && raw_value != "null"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_for_input_is_noticed_in_any_spelling() {
        for result in [
            r#"{"resultType":"input_required"}"#,
            r#"{"\ud800":0,"resultType":"input\u005frequired"}"#,
            r#"{"resultType":"input_required","resultType":"complete"}"#,
            r#"{"resultType":"complete","InputRequeſts":{}}"#,
        ] {
            assert!(ResultFlags::of(result).may_ask, "{result}");
        }
        for result in [
            r#"{"resultType":"complete","inputRequests":null}"#,
            r#"{"structuredContent":{"resultType":"input_required"}}"#,
            r#""input_required""#,
        ] {
            assert!(!ResultFlags::of(result).may_ask, "{result}");
        }
    }

    #[test]
    fn only_the_top_level_says_that_a_tool_failed() {
        assert!(ResultFlags::of(r#"{"\ud800":0,"isError" : true}"#).is_error);
        assert!(!ResultFlags::of(r#"{"isError":false,"data":{"isError":true}}"#).is_error);
    }
}
