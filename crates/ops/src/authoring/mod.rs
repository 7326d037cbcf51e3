//! Tools for those who write and publish extensions, registries and policies.
//!
//! These write the author's own files. They change nothing about what may run on this machine, so
//! they are neither plans nor logged. A signing key is made in the store on first use.

mod catalogue;
mod oracles;
mod packs;
mod scaffold;
mod signing;

pub use stockade_install::authoring::{
    CargoLock, CaseResult, Finding, Published, PublishedRelease, Review,
};

pub use self::catalogue::write_catalogue;
pub use self::oracles::{
    MarketplaceBuild, OracleTest, Signing, Tested, build_marketplace, new_marketplace, new_oracle,
    review_oracle, test_oracle,
};
pub use self::packs::{BuiltPack, PackBuild, build_pack, publish_pack};
pub use self::scaffold::{NewAddon, PLUGIN_SCRIPT_NAME, new_addon, new_plugin};
pub use self::signing::{OrgKey, SignOptions, SignedDocument, Unsigned};
