//! Questions about PDFs.
//!
//! `lopdf` skips what is damaged. These modules fail instead, so that damage is never mistaken for
//! the absence of what a question asks about.

mod blank;
mod content;
mod document;
mod fonts;
mod framing;
mod geometry;
mod page;
mod questions;
mod stream;
mod text;

pub(crate) use self::framing::has_header;
pub(crate) use self::questions::PDF;
pub(crate) use self::text::PDF_TEXT;
