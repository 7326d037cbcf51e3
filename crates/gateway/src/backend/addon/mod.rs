//! Addons: MCP servers that the gateway starts when they are needed.
//!
//! An [`Addon`] lasts as long as its entry. It has a state (`lifecycle`), its open calls (`calls`)
//! and what it offers (`offering`). One task for each addon (`supervisor`) starts and stops its
//! process. Each process has a `connection`, which is a `link` once the `handshake` is over.

mod addressee;
mod apps;
mod calling;
mod calls;
mod channel;
mod connection;
mod fetch;
mod flow;
mod freshness;
mod handshake;
mod inbound;
mod launcher;
mod lifecycle;
mod link;
mod listing;
mod log;
mod notifications;
mod observed;
mod offering;
mod pause;
mod process;
mod questions;
mod quirks;
mod recent;
mod remote;
mod reports;
mod resources;
mod roots;
mod saved_offer;
mod saved_resources;
mod state;
mod stderr;
mod supervisor;
mod tasks;
mod traffic;
mod transcript;
mod twin;
mod unaddressed;
mod upkeep;

pub(crate) use self::launcher::{Launcher, SystemLauncher};
pub(crate) use self::lifecycle::Stop;
pub(crate) use self::link::Link;
pub(crate) use self::listing::{Listing, Served};
pub(crate) use self::observed::Phase;
pub(crate) use self::questions::ANSWER_TIMEOUT;
pub use self::remote::extra_root_certificates;
pub(crate) use self::resources::MayStart;
pub(crate) use self::saved_resources::to_save;
pub(crate) use self::state::{Addon, Readiness};
pub(crate) use self::supervisor::supervise;
#[cfg(test)]
pub(crate) use self::{
    freshness::Freshness, launcher::Starting, log::Log, process::Process, process::Started,
};
