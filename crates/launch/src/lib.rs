//! From a stored entry to a running, confined process. Every extension and every package
//! install starts here.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod account;
mod admit;
mod denials;
mod elf;
mod environment;
mod error;
mod executables;
mod guard;
mod host;
mod interpreter;
mod launch;
mod links;
mod network;
pub mod oracle;
pub mod pin;
mod plugin;
mod preview;
pub mod program;
mod reach;
mod running;
mod secrets;
mod typed;

pub use account::Account;
pub use admit::Standing;
pub use denials::Denials;
pub use error::Error;
pub use host::Host;
pub use launch::{Home, Kind, Launch};
pub use plugin::{Finished, PluginLaunch, Role};
pub use preview::Preview;
pub use running::{Cleared, Pipes, Running};
pub use secrets::Secrets;
pub use stockade_egress::RENEW_AFTER;
pub use stockade_sandbox::{
    Control, Exit, KillHandle, PeerCredentials, Report, Scratch, State, Support, forbid_dumps,
    is_always_readable, open_beneath, remove_tree, short_path, widen_pipe,
};
pub use typed::typed_grants;
