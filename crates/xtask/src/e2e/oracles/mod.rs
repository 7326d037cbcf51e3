//! The bundled oracles beside independent tools, on files from real producers.
//!
//! Each check makes a [`Lab`](lab::Lab) with the packages that its script needs, and then calls
//! [`compare`](lab::compare).

pub(super) mod broken_exports;
pub(super) mod containers;
pub(super) mod data;
mod lab;
pub(super) mod office;
pub(super) mod pdf;
pub(super) mod pdf_text;
