//! Where an oracle comes from.

use serde::{Deserialize, Serialize};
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

    pub fn label(&self) -> &str {
        match self {
            Self::Bundled => "official",
            Self::Folder => "dev",
            Self::Marketplace(name) => name,
        }
    }
}
