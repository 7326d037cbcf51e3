//! What a client's file holds at one moment.

use std::path::Path;

use serde_json::Value;
use stockade_store::{Error, file};

use crate::Syntax;

const BYTE_ORDER_MARK: char = '\u{FEFF}';

pub(crate) struct Content {
    /// `None` if the file does not exist. The text and the document are then empty.
    pub(crate) bytes: Option<Vec<u8>>,
    pub(crate) text: String,
    pub(crate) document: Value,
}

impl Content {
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(path, file::read_if_present(path)?)
    }

    /// Reads a file of any syntax. Its document is left null.
    pub(crate) fn read_text(path: &Path) -> Result<Self, Error> {
        Self::decode(path, file::read_if_present(path)?)
    }

    /// Parses a file's bytes. `path` only selects the syntax, and names the file in errors.
    pub(crate) fn parse(path: &Path, bytes: Option<Vec<u8>>) -> Result<Self, Error> {
        let mut content = Self::decode(path, bytes)?;
        content.document = Syntax::of(path).parse(&content.text).map_err(Error::invalid(path))?;
        Ok(content)
    }

    fn decode(path: &Path, bytes: Option<Vec<u8>>) -> Result<Self, Error> {
        let text = stockade_document::decode(bytes.as_deref().unwrap_or_default())
            .map_err(Error::invalid(path))?;
        Ok(Self { bytes, text, document: Value::Null })
    }

    /// Returns the text. `None` if the file does not exist.
    pub(crate) fn text_if_present(&self) -> Option<&str> {
        if self.bytes.is_some() { Some(&self.text) } else { None }
    }

    /// Encodes another text with this file's encoding and byte order mark.
    pub(crate) fn encode_alike(&self, text: &str) -> Vec<u8> {
        let marked = format!("{BYTE_ORDER_MARK}{text}");
        match self.bytes.as_deref() {
            Some([0xFF, 0xFE, ..]) => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some([0xFE, 0xFF, ..]) => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Some([0xEF, 0xBB, 0xBF, ..]) => marked.into_bytes(),
            _ => text.into(),
        }
    }
}
