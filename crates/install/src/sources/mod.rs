//! The places that an addon can come from.
//!
//! Each kind of source is a variant of [`Source`], a rule in [`Source::parse`], and a file here
//! whose function returns a [`Loaded`]. Later steps read only that value and its [`Origin`].

mod generated;
mod loaded;
mod local_file;
pub mod official;
mod origin;
mod pack;
mod registry;

use std::path::{Path, PathBuf};

use stockade_types::package::Package;
use stockade_types::{GitPackage, HttpUrl, PackName, PackageSpec, split_pack};

pub use self::loaded::Loaded;
pub use self::origin::Origin;
use crate::forms::bundle::has_bundle_extension;
use crate::{Context, Error};

/// What the user named to install.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Package(Package),
    Git(GitPackage),
    Pack {
        name: PackName,
        version: Option<String>,
    },
    /// The address of a remote addon, or of a bundle.
    Url(HttpUrl),
    /// A server in the official MCP Registry.
    Official {
        name: String,
        version: Option<String>,
    },
    /// A manifest, a manifest's folder, a `server.json` or a bundle.
    Path(PathBuf),
    /// A local program.
    Command(String),
    /// An addon in Stockade's own registry, by name.
    Registry(String),
}

impl Source {
    /// Tells the kind of source from its spelling. The first rule that fits decides.
    pub fn parse(text: &str) -> Result<Self, Error> {
        if let Some(git) = GitPackage::parse_source(text) {
            return Ok(Self::Git(git?));
        }
        if text.starts_with("npm:") || text.starts_with("pypi:") {
            return Ok(Self::Package(text.parse()?));
        }
        if let Some(listed) = text.strip_prefix(official::SOURCE_PREFIX) {
            let (name, version) = match listed.split_once('@') {
                Some((name, version)) => (name, Some(version.to_owned())),
                None => (listed, None),
            };
            return Ok(Self::Official { name: name.to_owned(), version });
        }
        if text.contains("://") {
            return Ok(Self::Url(text.parse()?));
        }
        if text.starts_with('@') {
            let (name, version) = split_pack(text)?;
            return Ok(Self::Pack { name, version: version.map(str::to_owned) });
        }
        if looks_like_path(text) || Path::new(text).is_file() {
            return Ok(Self::Path(text.into()));
        }
        Ok(Self::Registry(text.to_owned()))
    }

    /// Reads or generates the manifest. Only a pack and the official registry use the network.
    pub fn load(&self, context: Context<'_>) -> Result<Loaded, Error> {
        match self {
            Self::Package(package) => Ok(generated::for_package(package)),
            Self::Git(package) => Ok(generated::for_git(package)),
            Self::Pack { name, version } => pack::load(context, name, version.as_deref()),
            Self::Url(url) if has_bundle_extension(url.as_str()) => {
                Ok(generated::for_bundle_address(url))
            }
            Self::Url(url) => Ok(generated::for_remote(url)),
            Self::Official { name, version } => official::load(context, name, version.as_deref()),
            Self::Path(path) => local_file::load(&context.user.directory.join(path)),
            Self::Command(command) => Ok(generated::for_command(command)),
            Self::Registry(name) => registry::load(context, name),
        }
    }
}

impl From<PackageSpec> for Source {
    fn from(spec: PackageSpec) -> Self {
        match spec {
            PackageSpec::Registry(package) => Self::Package(package),
            PackageSpec::Git(package) => Self::Git(package),
        }
    }
}

fn looks_like_path(text: &str) -> bool {
    text.ends_with(".toml")
        || text.ends_with(".json")
        || has_bundle_extension(text)
        || text.contains('/')
        || text.starts_with('.')
}
