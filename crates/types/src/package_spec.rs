//! What a package manager is asked to install.

use std::fmt;

use stockade_document::Problem;

use crate::GitPackage;
use crate::package::{Ecosystem, Package};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PackageSpec {
    Registry(Package),
    Git(GitPackage),
}

impl PackageSpec {
    /// Reads a package as npm or uv would be given it.
    pub fn parse(ecosystem: Ecosystem, text: &str) -> Result<Self, Problem> {
        match GitPackage::parse(Some(ecosystem), text) {
            Some(git) => git.map(Self::Git),
            None => Package::parse(ecosystem, text).map(Self::Registry),
        }
    }

    /// `None` for a package from git.
    pub fn in_registry(&self) -> Option<&Package> {
        match self {
            Self::Registry(package) => Some(package),
            Self::Git(_) => None,
        }
    }

    /// `None` if only the repository's files can tell.
    pub fn ecosystem(&self) -> Option<Ecosystem> {
        match self {
            Self::Registry(package) => Some(package.ecosystem),
            Self::Git(git) => git.ecosystem,
        }
    }

    /// Whether this names exactly one release or one commit.
    pub fn is_exact(&self) -> bool {
        match self {
            Self::Registry(package) => package.is_exact(),
            Self::Git(git) => git.is_exact(),
        }
    }

    /// The name that the package's command usually has.
    pub fn base_name(&self) -> &str {
        match self {
            Self::Registry(package) => package.base_name(),
            Self::Git(git) => git.base_name(),
        }
    }
}

impl fmt::Display for PackageSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(package) => package.fmt(f),
            Self::Git(git) => git.fmt(f),
        }
    }
}
