//! Edits MCP clients' config files.

mod config;
mod connect;
mod deny_rule;
pub mod disconnect;
pub mod import;
mod outside;
mod variables;

pub use stockade_clients::{Client, Sharing, is_usual_variable};

pub(crate) use self::config::configs_serving;
pub use self::config::{ClientConfig, FileEdit, ServerCount, SharedWorkspace};
pub use self::connect::Connect;
pub use self::deny_rule::{AddDenyRule, connected_clients};
pub use self::outside::OutsideServer;
pub(crate) use self::outside::outside_servers;
pub(crate) use self::variables::{dropped_variables, forward_granted};
