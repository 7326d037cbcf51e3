//! Questions about PDFs.
//!
//! `lopdf` skips what is damaged. These modules fail instead, so that damage is never mistaken for
//! the absence of what a question asks about.

mod blank;
mod chain;
mod content;
mod document;
mod encryption;
mod fields;
mod fonts;
mod framing;
mod geometry;
mod load;
mod objects;
mod page;
pub(crate) mod questions;
mod resolver;
mod spelling;
mod stream;
mod syntax;
mod text;
mod xmp;
mod xref;

pub(crate) use self::framing::has_header;
pub(crate) use self::text::PDF_TEXT;
