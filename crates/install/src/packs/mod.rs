//! Packs: signed bundles of skills, or of an addon's manifest, in a hosted registry.

mod author;
mod format;
mod registry;

pub(crate) use self::author::check_addon_pack;
pub use self::author::{BuildOrder, Built, build, publish};
pub use self::format::{Pack, Payload};
pub(crate) use self::registry::Fetched;
pub use self::registry::PackRegistry;
