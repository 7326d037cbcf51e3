//! Where an install came from.

use serde::{Deserialize, Serialize};
use stockade_types::package::Package;
use stockade_types::{OracleName, PluginName, SourceId};

/// What Stockade saw when it installed an extension. What an entry says about its own source proves
/// nothing, since anyone can type an entry.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    /// The extension's name in the registry, or its name as a pack, a plugin or an oracle.
    pub listed_as: Option<SourceId>,
    /// Whether a registry marked the extension as verified.
    pub verified: bool,
    /// The package, if the extension runs that package's own command.
    pub package: Option<Package>,
    /// The address of the pack registry that the extension came from.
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
