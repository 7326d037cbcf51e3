//! The real Claude Code, Codex, Gemini CLI and OpenCode, offline, against a mock model.
//!
//! A check calls `Desk::offline`, and then has the model make calls with `Desk::session`.

mod apis;
pub(super) mod asking;
mod client;
pub(super) mod colleague;
mod connecting;
mod desk;
mod importing;
mod model;
mod reporter;
pub(super) mod roots;
mod screen;
pub(super) mod sessions;

pub(super) use self::client::RealClient;
pub(super) use self::connecting::{remote_entry, variables};
pub(super) use self::importing::round_trip;
