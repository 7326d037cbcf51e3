//! What every crate needs to talk to a person: errors with a next step, and safe text.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod hint;
pub mod text;

pub use hint::{Hint, explain, with_causes};
