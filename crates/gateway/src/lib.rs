//! Routes MCP calls to addons and plugins. All of it runs on one thread, so state is shared by `Rc` and no
//! borrow is held across an `await`.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod addon;
mod catalog;
mod client;
mod error;
mod gateway;
mod http;
mod local;
mod locked;
mod outbox;
mod pipe;
mod plugin;
mod route;
mod shared;
mod stdio;
mod table;

use stockade_launch::Host;
use stockade_policy::rules::{Provenance, Rules};

pub use catalog::Withheld;
pub use error::Error;
pub use http::{Gate, serve_http};
pub use local::{Answer, Listed, Listing, LocalGateway};
pub use locked::Oracles;
pub use plugin::hooks::payload as hook_payload;
pub use stdio::serve_stdio;

/// What a gateway serves.
pub struct Setup {
    pub host: Host,
    pub source: Source,
    /// Serve this addon alone, under its tools' own names.
    pub only: Option<String>,
    pub oracles: &'static dyn Oracles,
    /// Tells the user what a client has no way to show.
    pub warn: fn(&str),
}

pub enum Source {
    /// The user's config, followed as it changes.
    Installed,
    /// These rules' entries, not yet installed. Each gets a throw-away home, and nothing is kept.
    Trial(Box<Rules>, Provenance),
}

fn runtime() -> Result<tokio::runtime::LocalRuntime, Error> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().build_local(Default::default()).map_err(Error::Io)
}

/// Completes on SIGTERM, SIGINT or SIGHUP.
fn asked_to_end() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let [a, b, c] =
        [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()].map(signal);
    let (mut a, mut b, mut c) = (a?, b?, c?);
    Ok(async move {
        tokio::select! { _ = a.recv() => {} _ = b.recv() => {} _ = c.recv() => {} }
    })
}
