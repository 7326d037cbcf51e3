//! Packs: signed files that hold skills or an addon's manifest, served by a pack registry.

mod build;
mod client;
mod fetched;
mod index;
mod pack;
mod payload;
mod payment;
mod publish;
mod registry;

pub use self::build::{BuildOptions, Built, build};
pub(crate) use self::client::{fetch, newest_version};
pub(crate) use self::fetched::FetchedPack;
pub(crate) use self::index::Selection;
pub use self::pack::Pack;
pub(crate) use self::pack::check_manifest_fits_pack;
pub use self::payload::Payload;
pub use self::publish::publish;
pub use self::registry::PackRegistry;
