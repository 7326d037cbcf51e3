//! A bundle that `uv run` would start.
//!
//! Stockade installs what that command would, locked, and then starts the server without uv. What
//! decides the install and cannot be honoured is refused: left out, it could bring in the public
//! package in place of a private one of the same name.

mod command_line;
mod lock;
mod project;
mod requirements;
mod settings;

pub(crate) use self::command_line::{Target, UvRun};
pub(crate) use self::lock::Lock;
pub(crate) use self::project::Project;
pub(crate) use self::requirements::requirements;
pub(crate) use self::settings::Settings;
