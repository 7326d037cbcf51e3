//! Routes MCP calls to addons and plugins. All of it runs on one thread, so state is shared by `Rc` and no
//! borrow is held across an `await`.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod addon;
mod bridge;
mod catalog;
mod client;
mod error;
mod gateway;
mod http;
mod listener;
mod lists;
mod local;
mod locked;
mod outbox;
mod peer;
mod pipe;
mod plugin;
mod prompts;
mod receive;
mod request;
mod resources;
mod route;
mod search;
mod shared;
mod stdio;
mod subscriptions;
mod table;

use stockade_launch::UserContext;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;

pub use addon::more_roots;
pub use catalog::Withheld;
pub use error::Error;
pub use http::{Gate, serve_http};
pub use local::{Answer, Listed, Listing, LocalGateway};
pub use locked::Oracles;
pub use plugin::hooks::payload as hook_payload;
pub use stdio::serve_stdio;

/// What a gateway serves.
pub struct Setup {
    pub user: UserContext,
    pub source: Source,
    /// Serve this addon alone, under its tools' own names.
    pub only: Option<String>,
    /// Offer two tools, to find and to call, in place of all.
    pub searches: bool,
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

fn unguessable() -> Option<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).ok().map(|()| hex::encode(bytes))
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
