//! Masks secrets in what an extension says. Only the secret's own span changes.
//!
//! Vectorised searches look for short *triggers*, and only text around a trigger is examined, so
//! the usual message is neither decoded nor copied.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod assignment;
mod marker;
mod redactor;
mod rules;
mod span;
#[cfg(test)]
mod tests;

pub use assignment::{names_a_secret, secrets_among};
pub use marker::{MARKER, rules_masked_in};
pub use redactor::Redactor;
