//! Edits MCP clients' config files.

mod config;
mod connect;
mod created_lock;
mod deny_rule;
pub mod import;
mod variables;

pub use stockade_clients::{Client, Sharing};

pub use self::config::{ClientConfig, FileEdit, ServerCount, SharedWorkspace};
pub(crate) use self::config::{configs_serving, is_outside_stockade};
pub use self::connect::{Connect, Disconnect, Disconnected, Restoration};
pub use self::deny_rule::{AddDenyRule, connected_clients};
pub(crate) use self::variables::{dropped_variables, forward_granted};
