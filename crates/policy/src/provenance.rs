//! Where an install came from.

use serde::{Deserialize, Serialize};
use stockade_types::package::Package;
use stockade_types::{OracleName, PluginName, Sha256Hash, SourceId, Target};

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
    /// The git repository whose own command the extension runs, as it was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<Target>,
    /// The commit of `repository`, once that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The hash of the bundle whose own command the extension runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<Sha256Hash>,
}

impl Provenance {
    /// The targets by which an allowlist could admit the install, the most usual first.
    pub fn identities(&self, version: &str) -> Vec<Target> {
        let mut identities = Vec::new();
        identities.extend(self.listed_as.clone().map(|name| name.at(version)));
        identities.extend(self.package.as_ref().map(Target::of_package));
        if let Some(repository) = &self.repository {
            identities.push(repository.clone());
            identities
                .extend(self.commit.as_ref().map(|commit| repository.name.clone().at(commit)));
        }
        identities.extend(self.bundle.map(Target::of_hash));
        identities
    }

    /// For an install that could run other code than its source stands for. A revocation of that
    /// source still applies.
    pub fn disown(&mut self) {
        self.listed_as = None;
        self.package = None;
        self.verified = false;
        self.disown_repository_and_bundle();
    }

    pub fn disown_repository_and_bundle(&mut self) {
        if let Some(Target { name, version }) = self.repository.take() {
            self.contains.push((name.clone(), version.unwrap_or_default()));
            self.contains.extend(self.commit.take().map(|commit| (name, commit)));
        }
        if let Some(hash) = self.bundle.take() {
            self.contains.push((Target::of_hash(hash).name, String::new()));
        }
    }

    pub fn of_plugin(name: &PluginName) -> Self {
        Self { listed_as: Some(SourceId::plugin(name)), ..Self::default() }
    }

    pub fn of_oracle(name: &OracleName) -> Self {
        Self { listed_as: Some(SourceId::oracle(name)), ..Self::default() }
    }
}
