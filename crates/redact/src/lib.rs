//! Masks secrets in what an extension says. Only the secret's own span changes.
//!
//! One pass looks for short *triggers*, and only text around a trigger is examined, so the usual
//! message is neither decoded nor copied. A *rule* is one kind of secret, such as `aws_key`, and the
//! marker that replaces a secret names its rule. What the rules know is in the tables of `rules`.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod assignment;
mod blocks;
mod columns;
mod commands;
mod credentials;
mod handed_back;
mod known;
mod kubernetes;
mod literal;
mod marker;
mod members;
mod named_value;
mod names;
mod private_key;
mod redactor;
mod remasked;
mod rules;
mod settings;
mod signs;
mod span;
#[cfg(test)]
mod tests;
mod tokens;
mod triggers;
mod unquoted;
mod values;
mod verdict;
mod web_key;
mod words;

pub use known::RenewedValues;
pub use marker::{MARKER, Marker, count_markers};
pub use redactor::Redactor;
pub use remasked::differ_only_in_masking;
pub use settings::{is_secret_name, secrets_in_arguments};
