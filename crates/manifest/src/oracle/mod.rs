//! What an oracle's author declares: one fixed question about one file, and fixtures for it.

mod cases;
mod input;
mod manifest;
pub mod review;

pub use self::cases::{CASES_FILE, Case};
pub use self::input::{Input, InputKind, InputValues, canonical_json, placeholder_in};
pub use self::manifest::{
    BINARY_NAME, Limits, Meaning, MeaningChange, OracleManifest, parse_version,
};
