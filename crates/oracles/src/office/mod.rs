//! Questions about Office documents: Office Open XML (OOXML), the old binary formats, OpenDocument
//! and EPUB.
//!
//! `package` finds the parts of an OOXML document, and `markup` streams a part's XML. `docx`,
//! `xlsx` and `pptx` build on those two.

mod container;
mod docx;
mod markup;
mod needle;
mod ooxml;
mod open_document;
mod package;
mod part_name;
mod pptx;
mod well_formed;
mod xlsx;

pub(crate) use self::container::OFFICE;
pub(crate) use self::docx::DOCX;
pub(crate) use self::ooxml::OOXML;
pub(crate) use self::open_document::{EPUB, ODF};
pub(crate) use self::pptx::PPTX;
pub(crate) use self::xlsx::XLSX;
