//! Reads TOML and JSON files key by key, so that every problem names its line and its key.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod document;
mod encoding;
mod from_value;
mod macros;
mod parsed;
mod problem;
mod table;

pub use document::{Document, check_format};
pub use encoding::decode;
pub use from_value::FromValue;
pub use problem::Problem;
pub use table::Table;
