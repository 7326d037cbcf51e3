//! MCP clients' own config files: where they are, what they say, and edits that can be undone.
//!
//! In this crate, an *entry* is one server in a client's file, which is read as a [`ClientEntry`].
//! What differs from one client to the next is data, in `profile.rs`.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod client;
mod config_file;
mod connector;
mod content;
mod entry;
mod error;
mod git;
mod history;
mod import;
mod profile;
mod server_lists;
mod syntax;

pub use client::Client;
pub use config_file::{ClientEntry, ConfigFile};
pub use connector::Connector;
pub use error::Error;
pub use history::Edit;
pub use import::{Move, Plan, Stay, Unmovable, identity_without_io};
pub use profile::DenyRule;
pub use syntax::Syntax;
