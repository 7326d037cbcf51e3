//! Repairs what servers get wrong, where the mistake has one obvious meaning.
//!
//! The official clients refuse a whole list for one bad member, and drop a message for one bad
//! field. Behind a gateway, that would cost the user every other addon's tools too.
//!
//! What needs no repair is never rewritten.

mod definition;
mod fields;
mod flaw;
mod line;
mod nested;
mod output_schema;
mod pages;
mod pattern;
mod references;
mod response;
mod schema;
mod schema_ids;
#[cfg(test)]
mod tests;
mod wrapped;

pub use self::definition::{Kind, Repaired, capabilities, definition, list};
pub use self::line::{LineRepair, Salvaged, is_labelled, salvage};
pub use self::pages::{Pages, Turn};
pub use self::response::{error_without_id, is_irregular, with_content};
pub use self::schema_ids::SchemaIds;
pub(crate) use self::wrapped::under_result;
