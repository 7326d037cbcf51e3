//! MCP clients' own config files: where they are, what they say, and edits that can be undone.
//!
//! In this crate, an *entry* is one server in a client's file, which is read as a [`ClientEntry`].
//! What differs from one client to the next is data, in `profile.rs` and `deny_rule/catalog.rs`.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod client;
mod conceal;
mod config_file;
mod connector;
mod content;
mod created_locks;
mod deny_rule;
mod entry;
mod error;
mod git;
mod history;
mod import;
mod layers;
mod outside;
mod profile;
mod replaced;
mod server_lists;
mod sharing;
mod state;
mod syntax;
mod variables;

pub use client::Client;
pub use conceal::conceal_backups;
pub use config_file::{ClientEntry, ConfigFile};
pub use connector::Connector;
pub use created_locks::{CreatedLock, LockFate};
pub use deny_rule::DenyRule;
pub use error::Error;
pub use git::is_tracked;
pub use history::{Edit, MARKER_PREFIX, MissingSecret, backups_folder};
pub use import::{
    Move, Plan, Stay, Unmovable, give_git_identity, identity_without_io, is_usual_variable,
    memory_copies,
};
pub use outside::Outside;
pub use sharing::Sharing;
pub use state::{Comparison, MEMORY_FILE, MemoryCopy, empty_parts_of_state, saved_files};
pub use syntax::Syntax;
pub use variables::{Dropped, Forwarding};
