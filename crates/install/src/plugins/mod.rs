//! Adds, approves and removes plugins.
//!
//! A plugin is shown as a [`Proposal`], passes the rules as a [`VettedPlugin`], and is then copied
//! into the plugins' folder.

mod copy;
mod manage;
mod proposal;
mod vetted;

pub use self::manage::{find, remove, set_enabled};
pub use self::proposal::Proposal;
pub use self::vetted::VettedPlugin;
