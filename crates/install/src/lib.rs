//! From a source to an installed addon: [`Candidate`] is what consent shows, [`Vetted`] has
//! passed the rules, [`Staged`] is downloaded and tried, and committing it writes the entry.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

pub mod authoring;
mod candidate;
pub mod diff;
mod download;
mod error;
mod forms;
mod lock;
mod manage;
pub mod marketplace;
mod packages;
pub mod packs;
mod paths;
pub mod plugins;
mod regrant;
mod source;
mod staged;
mod staging;
mod switch;
mod team;
mod update;
mod verify;
mod vet;

use std::sync::atomic::{AtomicBool, Ordering};

use stockade_launch::UserContext;
use stockade_policy::offer::Offer;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::Rules;
use stockade_policy::server::ServerEntry;

pub use candidate::{Candidate, Download, Request};
pub use error::Error;
pub use forms::{Input, official};
pub use lock::Lock;
pub use manage::{remove, set_enabled};
pub use regrant::Regrant;
pub use source::{Loaded, Origin, Source};
pub use staged::Staged;
pub use team::{Member, read_team, render_team};
pub use update::{Previous, newer_version, successor};
pub use verify::{Integrity, Verification, verify};
pub use vet::Vetted;

/// What every step of an install needs.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub user: &'a UserContext,
    pub rules: &'a Rules,
    pub packs: &'a packs::PackRegistry,
    pub progress: &'a dyn Progress,
    pub interrupted: &'a AtomicBool,
    /// Whether package scripts and source builds may run.
    pub allow_scripts: bool,
}

impl Context<'_> {
    pub fn check_interrupted(&self) -> Result<(), Error> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

pub trait Progress {
    /// A new step has begun, which ends the one before.
    fn step(&self, what: &str);
}

/// Starts a server that is not installed yet, and asks what it offers.
pub trait Prober {
    /// The error continues a sentence that starts with the addon's name.
    fn offer_of(&self, server: &ServerEntry, from: &Provenance) -> Result<Offer, String>;
}
