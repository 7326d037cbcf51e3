//! What extensions declare and what users allow: manifests, stored entries, grants, risk and
//! redaction. No I/O.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

#[macro_use]
pub mod document;

pub mod addon_policy;
pub mod capabilities;
pub mod config;
pub mod console;
pub mod denial;
pub mod hiding;
pub mod hosts;
mod kind;
pub mod manifest;
pub mod marketplace;
pub mod offer;
pub mod oracle;
pub mod org;
pub mod package;
pub mod plugin;
pub mod redact;
pub mod registry;
pub mod revocation;
pub mod risk;
pub mod rules;
pub mod runner;
pub mod secret;
pub mod server;
pub mod signing;
pub mod template;
pub mod text;
pub mod wiring;

use sha2::{Digest, Sha256};

/// The next step after an error, kept apart from its message.
pub trait Hint {
    fn hint(&self) -> Option<String>;
}

/// An error, its causes and its hint, on one line.
pub fn explain(error: &(impl std::error::Error + Hint)) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    let text = causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"));
    match error.hint() {
        Some(hint) => format!("{text} ({hint})"),
        None => text,
    }
}

pub fn sha256_hex(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
