//! The steps after approval: downloading an addon, trying it, and writing its entry.

mod bundle;
mod fill;
mod folder;
mod kept;
mod plan;
mod receipt;
mod staged;
mod uv_bundle;
mod vetted;

pub(crate) use self::folder::StagingFolder;
pub(crate) use self::plan::InstallPlan;
pub use self::staged::{Prober, Staged};
pub use self::vetted::Vetted;
