//! Edits MCP clients' config files.

mod config;
mod connect;
pub mod import;

pub use stockade_clients::{Client, DenyRule};

pub use self::config::{ClientConfig, FileEdit, ServerCount};
pub(crate) use self::config::{configs_serving, is_outside_stockade};
pub use self::connect::{Connect, Disconnect, Disconnected, Restoration};
