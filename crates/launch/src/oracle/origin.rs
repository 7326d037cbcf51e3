//! Where an oracle comes from.

use serde::{Deserialize, Serialize};
use stockade_manifest::oracle::OracleManifest;
use stockade_policy::refusal::Refusal;
use stockade_policy::rules::Rules;
use stockade_types::MarketplaceName;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Bundled,
    /// A folder that the user named, signed by nobody.
    Folder,
    Marketplace(MarketplaceName),
}

impl Origin {
    pub fn is_official(&self) -> bool {
        *self == Self::Bundled
    }

    /// Checks that the rules let an oracle from this origin run. A bundled oracle is no install, so
    /// only a revocation stops a bundled oracle.
    pub fn check_rules(&self, rules: &Rules, manifest: &OracleManifest) -> Result<(), Refusal> {
        match self {
            Self::Bundled => rules.check_oracle_not_revoked(manifest),
            Self::Folder | Self::Marketplace(_) => rules.check_unofficial_oracle(manifest),
        }
    }

    pub fn label(&self) -> &str {
        match self {
            Self::Bundled => "official",
            Self::Folder => "dev",
            Self::Marketplace(name) => name,
        }
    }
}
