//! What an extension is known by: to Stockade, and to a policy or a revocation.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use stockade_document::{Problem, choices, stored_as_text};

use crate::name::{AddonName, OracleName, PackName, PluginName, slug, split_pack};
use crate::package::{Ecosystem, Package};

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
/// `@namespace/name`, `plugin:NAME` or `oracle:NAME`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct SourceId(String);

impl SourceId {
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

    /// Adds a version that was given apart from the name. `None` and an empty version change
    /// nothing.
    pub fn at(self, version: Option<String>) -> Result<Self, Problem> {
        let Some(version) = version.filter(|version| !version.is_empty()) else { return Ok(self) };
        // A range would be compared as if it were one version, and so would match nothing.
        if is_range(&version) {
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
        let covers_version = match (&self.version, &other.version) {
            (None, _) => true,
            (Some(own), Some(other)) => is_same_version(own, other),
            (Some(_), None) => false,
        };
        self.name == other.name && covers_version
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
            Some(version) if name.starts_with("pypi:") => write!(f, "{name}=={version}"),
            Some(version) => write!(f, "{name}@{version}"),
            None => f.write_str(name),
        }
    }
}

stored_as_text!(Target);
