//! Masks secrets in what an extension says. Only the secret's own span changes.
//!
//! Vectorised searches look for short *triggers*, and only text around a trigger is examined, so
//! the usual message is neither decoded nor copied. A *rule* is one kind of secret, such as
//! `aws_key`, and the marker that replaces a secret names its rule.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod assignment;
mod credentials;
mod marker;
mod names;
mod private_key;
mod redactor;
mod span;
#[cfg(test)]
mod tests;
mod tokens;
mod triggers;
mod values;
mod words;

pub use marker::{MARKER, rules_masked_in};
pub use names::{is_secret_name, secrets_in_arguments};
pub use redactor::Redactor;
