//! What the rules allow to be served at this moment.
//!
//! A [`Catalog`] is never changed. When the rules change, [`Extensions`] builds the next one, so a
//! decision that reads one catalog sees one set of rules.

mod admission;
mod apps;
mod build;
mod extensions;
mod inputs;
mod missing;
mod outage;
mod pause;
mod snapshot;

pub(crate) use self::apps::OwnName;
pub(crate) use self::extensions::Extensions;
pub(crate) use self::snapshot::{Catalog, ListedAddon};
