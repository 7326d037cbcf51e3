//! The one reader of the JSON that clients and extensions send.
//!
//! Two parsers can read the same text differently, for example where a key is repeated or a string
//! holds half of a surrogate pair. If a check used one parser and the forwarding used another, a
//! message could pass the check as one thing and arrive as another. So routing, checks and masking
//! all read with this crate, and `serde_json` only builds and writes values.
//!
//! Most functions take and return *raw* JSON: a slice of the text that came in. What Stockade has
//! no reason to change is therefore forwarded byte for byte.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod error;
mod keys;
mod object;
mod reader;
mod scan;
mod string;
mod value;

pub use error::{Error, MAX_DEPTH};
pub use keys::{check_unique_keys, could_be_read_as};
pub use object::{Object, elements};
pub use reader::{Key, Reader, check, leading_value};
pub use string::{RawOffsets, all_strings, string, without_lone_surrogates};
pub use value::to_value;
