//! Values that are checked when they are made: names, addresses, hashes, sizes and identities.
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod addresses;
pub mod env_reference;
mod git_package;
mod globs;
mod hash;
pub mod hosts;
mod http_url;
mod identity;
mod location;
mod name;
pub mod package;
mod package_spec;
mod release_age;
mod repository;
mod size;
pub mod template;

pub use git_package::GitPackage;
pub use globs::Globs;
pub use hash::{Sha256Hash, sha256_hex};
pub use http_url::HttpUrl;
pub use identity::{ExtensionId, ExtensionKind, SourceId, SourceKind, Target};
pub use name::{
    AddonName, MarketplaceName, OracleName, PackName, PluginName, check_name, check_variable,
    is_word, slug, split_pack,
};
pub use package_spec::PackageSpec;
pub use release_age::ReleaseAge;
pub use size::ByteSize;
pub use template::{check_path, check_paths};
