//! MCP's framing and messages, without I/O.
//!
//! Only a message's envelope is parsed. The rest stays *raw* JSON, a slice of the text that came
//! in, and [`write::spliced`] forwards it with just the routed parts replaced.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

pub mod annotations;
pub mod apps;
pub mod broken;
pub mod code;
mod extension;
pub mod framing;
pub mod headers;
pub mod message;
pub mod names;
pub mod params;
pub mod repair;
pub mod reply;
pub mod revision;
pub mod search;
mod skim;
pub mod sse;
pub mod task;
pub mod tool;
pub mod translate;
pub mod uri;
pub mod write;
