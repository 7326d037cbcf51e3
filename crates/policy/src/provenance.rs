//! Where an install came from.

use serde::{Deserialize, Serialize};
use stockade_types::package::Package;
use stockade_types::{OracleName, PluginName, SourceId};

/// What Stockade saw when it installed something. An entry's own words prove nothing, since anyone
/// can type them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The name that it has in the registry, as a pack, as a plugin or as an oracle.
    pub listed_as: Option<SourceId>,
    pub verified: bool,
    /// The package whose own command it runs.
    pub package: Option<Package>,
    /// The address of the pack registry that it came from.
    pub registry: Option<String>,
    /// Further names and versions that a revocation can match: the manifest's own name, and every
    /// pack and package in the install.
    pub contains: Vec<(SourceId, String)>,
}

impl Provenance {
    pub fn of_plugin(name: &PluginName) -> Self {
        Self { listed_as: Some(SourceId::plugin(name)), ..Self::default() }
    }

    pub fn of_oracle(name: &OracleName) -> Self {
        Self { listed_as: Some(SourceId::oracle(name)), ..Self::default() }
    }
}
