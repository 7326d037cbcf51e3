//! Questions about Office documents: Office Open XML (OOXML), the old binary formats, OpenDocument
//! and EPUB.

mod binary;
mod container;
mod docx;
mod markup;
mod needle;
mod ooxml;
mod open_document;
mod package;
mod pptx;
mod well_formed;
mod xlsx;

pub(crate) use self::container::OFFICE;
pub(crate) use self::docx::DOCX;
pub(crate) use self::ooxml::OOXML;
pub(crate) use self::open_document::{EPUB, ODF};
pub(crate) use self::pptx::PPTX;
pub(crate) use self::xlsx::XLSX;
