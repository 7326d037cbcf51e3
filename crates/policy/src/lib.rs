//! What users and organisations allow: the config with its entries, policies, revocations and
//! approved offers, and the checks that apply them. No I/O.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

pub mod addon_policy;
pub mod asking;
pub mod caps;
pub mod code_loading;
pub mod config;
pub mod console;
pub mod denying;
pub mod evidence;
pub mod flow;
pub mod hiding;
pub mod interpreter;
mod layer;
pub mod offer;
pub mod org;
pub mod path_caps;
pub mod provenance;
pub mod refusal;
pub mod revocation;
pub mod rules;
pub mod secret_detection;
pub mod server;
pub mod settings;
pub mod signing;
pub mod source_checks;
