//! The bundled oracles. Each oracle runs in a copy of Stockade that has already confined itself.
//!
//! A question returns `Ok(true)` for 1 and `Ok(false)` for 0. Any error means no answer.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod answer;
mod any_file;
mod archive;
mod catalog;
mod csv;
mod decode;
mod family;
mod fields;
mod file_type;
mod format;
mod html;
mod image;
mod json;
mod mail;
mod normalise;
mod office;
mod pdf;
mod rtf;
mod search;
mod signature;
mod text;
mod xml;
mod yaml;

pub use catalog::{manifest, manifests, run};
pub use file_type::FileType;
