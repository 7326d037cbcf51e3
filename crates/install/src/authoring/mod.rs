//! The commands for people who write oracles and publish them.
//!
//! Compilers, git and cosign run here as the user's own tools on the user's own project, and so are
//! not confined. The oracle that they produce always runs confined.

mod cases;
mod compile;
mod cosign;
mod damage;
mod error;
mod finding;
mod publish;
mod review;
mod scaffold;
mod scan;
mod tool;

pub use self::cases::{CaseResult, test_oracle};
pub use self::compile::{CargoLock, build};
pub use self::cosign::Signing;
pub use self::error::AuthoringError;
pub use self::finding::Finding;
pub use self::publish::{Publication, Published, PublishedRelease};
pub use self::review::{Review, review};
pub use self::scaffold::{new_marketplace, new_oracle};
