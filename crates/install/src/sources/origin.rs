//! Where a manifest came from.

use std::path::PathBuf;

use stockade_types::package::Package;
use stockade_types::{GitPackage, PackName};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// The addon of this name in Stockade's own registry.
    Registry(String),
    /// The pack of this name.
    Pack(PackName),
    /// The manifest file at this real path.
    File(PathBuf),
    /// A `server.json` or a bundle. The text is the source that `addon add` would take again.
    Form(String),
    /// Stockade generated the manifest for this package.
    Package(Package),
    /// Stockade generated the manifest for this repository.
    Git(GitPackage),
    /// Stockade generated the manifest for a program or an address that the user typed.
    Typed,
}

impl Origin {
    /// Returns the source that `addon add` would take to install the addon again.
    pub fn as_source(&self) -> Option<String> {
        match self {
            Self::Registry(name) => Some(name.clone()),
            Self::Pack(name) => Some(name.to_string()),
            Self::File(path) => Some(path.display().to_string()),
            Self::Form(source) => Some(source.clone()),
            Self::Package(package) => Some(package.at(None).to_string()),
            Self::Git(package) => Some(package.to_string()),
            Self::Typed => None,
        }
    }

    /// Whether somebody other than the user chose what the manifest asks for.
    pub fn has_author(&self) -> bool {
        match self {
            Self::Registry(_) | Self::Pack(_) | Self::File(_) | Self::Form(_) => true,
            Self::Package(_) | Self::Git(_) | Self::Typed => false,
        }
    }
}
