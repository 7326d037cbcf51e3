//! What the authors of addons, plugins and oracles declare, and its static review. No I/O.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

pub mod addon;
mod kind;
pub mod marketplace;
pub mod oracle;
pub mod plugin;
pub mod registry;
pub mod risk;
pub mod runner;
pub mod timeouts;
pub mod transport;

/// The size limit for a manifest of any kind.
pub const MAX_MANIFEST_BYTES: u64 = 1 << 20;
