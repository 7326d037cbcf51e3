//! What an extension is known by: to Stockade, and to a policy or a revocation.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use stockade_document::{Problem, choices, stored_as_text};

use crate::git_package::{GitPackage, is_commit};
use crate::hash::Sha256Hash;
use crate::location::{Location, Purpose};
use crate::name::{AddonName, OracleName, PackName, PluginName, slug, split_pack};
use crate::package::{Ecosystem, Package};
use crate::repository;

choices! {
    ExtensionKind { Addon = "addon", Plugin = "plugin", Oracle = "oracle" }
}

/// One extension, by its installed name. It displays as ``addon `name` ``.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ExtensionId {
    Addon(AddonName),
    Plugin(PluginName),
    Oracle(OracleName),
}

impl ExtensionId {
    pub fn kind(&self) -> ExtensionKind {
        match self {
            Self::Addon(_) => ExtensionKind::Addon,
            Self::Plugin(_) => ExtensionKind::Plugin,
            Self::Oracle(_) => ExtensionKind::Oracle,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Addon(name) => name,
            Self::Plugin(name) => name,
            Self::Oracle(name) => name,
        }
    }
}

impl fmt::Display for ExtensionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind().label(), self.name())
    }
}

/// The name that an allowlist or a revocation knows some code by: `slug`, `npm:NAME`, `pypi:NAME`,
/// `@namespace/name`, `plugin:NAME`, `oracle:NAME`, an address, a repository or `sha256:HEX`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SourceId(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    /// A registry's entry, a package, a pack, a plugin or an oracle.
    Name,
    Address,
    Repository,
    /// The hash of a program, a script or a bundle.
    Hash,
}

impl SourceId {
    pub fn kind(&self) -> SourceKind {
        match self.0.split_once(':').map_or("", |(prefix, _)| prefix) {
            "http" | "https" => SourceKind::Address,
            "sha256" => SourceKind::Hash,
            prefix if prefix == "github" || prefix.starts_with("git+") => SourceKind::Repository,
            _ => SourceKind::Name,
        }
    }

    pub fn addon(name: &AddonName) -> Self {
        Self(name.to_string())
    }

    pub fn plugin(name: &PluginName) -> Self {
        Self(format!("plugin:{}", name.slug()))
    }

    pub fn oracle(name: &OracleName) -> Self {
        Self(format!("oracle:{name}"))
    }

    pub fn pack(name: &PackName) -> Self {
        Self(name.to_string())
    }

    pub fn package(ecosystem: Ecosystem, name: &str) -> Self {
        Self(format!("{}:{name}", ecosystem.label()))
    }

    /// Takes a name that was recorded as text, such as an entry's `source`, without checking it.
    /// Text that has none of this type's forms matches no allowlist and no revocation.
    pub fn as_recorded(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn at(self, version: &str) -> Target {
        Target { name: self, version: Some(version.to_owned()) }
    }

    fn at_any_version(self) -> Target {
        Target { name: self, version: None }
    }
}

impl fmt::Display for SourceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What an allowlist or a revocation names: some code, at one version or at all of them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub name: SourceId,
    pub version: Option<String>,
}

impl Target {
    /// The target for a package. It has a version only if the package names an exact version.
    pub fn of_package(package: &Package) -> Self {
        let version = if package.is_exact() { package.version.clone() } else { None };
        Self { name: SourceId::package(package.ecosystem, &package.name), version }
    }

    /// Where a request to this address goes. `None` if its host is not known yet.
    pub fn of_address(address: &str) -> Option<Self> {
        Some(SourceId(Location::of_address(address)?.to_string()).at_any_version())
    }

    /// The version of a repository is its branch, tag or commit.
    pub fn of_repository(package: &GitPackage) -> Self {
        Self { name: SourceId(repository::name_of(package)), version: package.reference.clone() }
    }

    pub fn of_hash(hash: Sha256Hash) -> Self {
        SourceId(format!("sha256:{hash}")).at_any_version()
    }

    /// Whether this is a repository at a whole commit id, which nobody can move.
    pub fn is_commit(&self) -> bool {
        self.name.kind() == SourceKind::Repository && self.version.as_deref().is_some_and(is_commit)
    }

    /// The narrowest item that an allowlist can have for this code. It has no query, which may hold
    /// a key.
    pub fn as_item(&self) -> Self {
        let name = self.name.as_str();
        if self.name.kind() == SourceKind::Address {
            return SourceId::as_recorded(name.split('?').next().unwrap_or(name)).at_any_version();
        }
        let has_no_versions = name.starts_with("plugin:") || !name.contains([':', '@']);
        let version =
            self.version.clone().filter(|version| !version.is_empty() && !has_no_versions);
        Self { name: self.name.clone(), version }
    }

    /// Adds a version that was given apart from the name. `None` and an empty version change
    /// nothing.
    pub fn at(self, version: Option<String>) -> Result<Self, Problem> {
        let Some(version) = version.filter(|version| !version.is_empty()) else { return Ok(self) };
        let kind = self.name.kind();
        if matches!(kind, SourceKind::Address | SourceKind::Hash) {
            return Err(Problem::new("an address or a hash has no versions")
                .with_hint("leave the version out"));
        }
        // A range would be compared as if it were one version, and so would match nothing.
        if kind == SourceKind::Name && is_range(&version) {
            return Err(Problem::new(format!("`{version}` is not one exact version"))
                .with_hint("name each version, or none to mean all"));
        }
        if self.version.is_some_and(|named| named != version) {
            return Err(Problem::new("two versions are named").with_hint("revoke each by itself"));
        }
        Ok(Self { name: self.name, version: Some(version) })
    }

    /// Whether this target includes all the code that `other` names.
    pub fn covers(&self, other: &Self) -> bool {
        self.includes(other, Purpose::Admit)
    }

    /// As [`Self::covers`], for a revocation: what is in doubt is included.
    pub fn stops(&self, other: &Self) -> bool {
        self.includes(other, Purpose::Stop)
    }

    /// As [`Self::stops`], for a denial, which is not checked again once an address is filled in.
    pub fn stops_unfilled(&self, other: &Self) -> bool {
        self.includes(other, Purpose::StopUnfilled)
    }

    fn includes(&self, other: &Self, purpose: Purpose) -> bool {
        let kind = self.name.kind();
        if kind != other.name.kind() {
            return false;
        }
        let covers_version = match (&self.version, &other.version) {
            (None, _) => true,
            (Some(own), Some(other)) if kind == SourceKind::Repository => {
                repository::covers_reference(own, other, purpose)
            }
            (Some(own), Some(other)) => is_same_version(own, other),
            (Some(_), None) => false,
        };
        let (own, other) = (self.name.as_str(), other.name.as_str());
        let covers_name = match kind {
            SourceKind::Name | SourceKind::Hash => own == other,
            SourceKind::Repository => repository::covers(own, other, purpose),
            SourceKind::Address => match (Location::of_address(own), Location::of_address(other)) {
                (Some(own), Some(other)) => own.covers(&other, purpose),
                _ => false,
            },
        };
        covers_name && covers_version
    }
}

fn is_range(version: &str) -> bool {
    version.contains(['*', '^', '~', '<', '>', '=', ',', '|']) || version.ends_with(".x")
}

/// Compares as a package index does, to which `v1.2`, `1.2` and `1.2.0` are one release.
fn is_same_version(one: &str, other: &str) -> bool {
    let normalise = |version: &str| {
        version.trim().trim_start_matches('v').trim_end_matches(".0").to_lowercase()
    };
    normalise(one) == normalise(other)
}

impl FromStr for Target {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        if let Some(plugin) = text.strip_prefix("plugin:") {
            return Ok(SourceId::plugin(&slug(plugin).parse()?).at_any_version());
        }
        if let Some(oracle) = text.strip_prefix("oracle:") {
            let (name, version) = oracle.split_once('@').unwrap_or((oracle, ""));
            return SourceId::oracle(&name.parse()?).at_any_version().at(Some(version.to_owned()));
        }
        if let Some(package) = GitPackage::parse_source(text) {
            let package = package?;
            Location::of_repository(&package)
                .as_ref()
                .map(Location::check_wildcards)
                .transpose()?;
            return Ok(Self::of_repository(&package));
        }
        if text.contains("://") {
            return Ok(SourceId(Location::of_pattern(text)?.to_string()).at_any_version());
        }
        if let Some((prefix, digits)) = text.split_once(':')
            && prefix.eq_ignore_ascii_case("sha256")
        {
            return Ok(Self::of_hash(digits.parse()?));
        }
        if text.starts_with(['/', '~', '.']) {
            return Err(Problem::new(format!("`{text}` is a path, which could hold any program"))
                .with_hint("name the file by its hash, as `sha256:HEX`"));
        }
        if text.contains(':') {
            let package: Package = text.parse()?;
            if package.version.is_some() && !package.is_exact() {
                return Err(Problem::new(format!("`{text}` does not name one exact version"))
                    .with_hint("give one, or leave the version out to mean all"));
            }
            return Ok(Self::of_package(&package));
        }
        if text.starts_with('@') {
            let (name, version) = split_pack(text)?;
            return Ok(Self { name: SourceId::pack(&name), version: version.map(str::to_owned) });
        }
        if text.contains('@') {
            return Err(Problem::new(format!("`{text}` is not a name"))
                .with_hint("give an addon's version apart from its name"));
        }
        Ok(SourceId::addon(&text.parse()?).at_any_version())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.name.as_str();
        match &self.version {
            Some(reference) if self.name.kind() == SourceKind::Repository => {
                f.write_str(&repository::with_reference(name, reference))
            }
            Some(version) if name.starts_with("pypi:") => write!(f, "{name}=={version}"),
            Some(version) => write!(f, "{name}@{version}"),
            None => f.write_str(name),
        }
    }
}

stored_as_text!(Target);

#[cfg(test)]
mod tests;
