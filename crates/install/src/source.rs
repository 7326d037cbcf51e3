//! What the user named, and the manifest that it stands for.

use std::path::{Path, PathBuf};

use stockade_launch::Host;
use stockade_policy::capabilities::Capabilities;
use stockade_policy::manifest::{self, Manifest, Metadata};
use stockade_policy::package::Package;
use stockade_policy::runner::program_name;
use stockade_policy::server::slug;
use stockade_policy::wiring::Wiring;
use stockade_store::file;

use crate::Error;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    Package(Package),
    /// A manifest, or its folder.
    Path(PathBuf),
    /// A local program.
    Command(String),
    Registry(String),
}

/// Where a manifest came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    /// The real path of its file.
    File(PathBuf),
    /// Stockade wrote it for this package.
    Package(Package),
    /// Stockade wrote it for a local program.
    Command,
}

#[derive(Debug, Clone)]
pub struct Loaded {
    pub manifest: Manifest,
    pub origin: Origin,
    pub warnings: Vec<String>,
}

impl Source {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let is_path = text.ends_with(".toml") || text.contains('/') || text.starts_with('.');
        if text.starts_with("npm:") || text.starts_with("pypi:") {
            Ok(Self::Package(text.parse()?))
        } else if is_path || Path::new(text).is_file() {
            Ok(Self::Path(text.into()))
        } else {
            Ok(Self::Registry(text.to_owned()))
        }
    }

    pub fn load(&self, host: &Host) -> Result<Loaded, Error> {
        match self {
            Self::Path(path) => load_file(&host.directory.join(path)),
            Self::Package(package) => {
                let origin = Origin::Package(package.clone());
                Ok(written_for(package.base_name(), origin))
            }
            Self::Command(command) => Ok(written_for(command, Origin::Command)),
            Self::Registry(name) if host.directory.join(name).is_dir() => {
                load_file(&host.directory.join(name))
            }
            Self::Registry(name) => Err(Error::UnknownSource { name: name.clone(), closest: None }),
        }
    }
}

impl Origin {
    /// In the form that `addon add` would take again.
    pub fn as_source(&self) -> Option<String> {
        match self {
            Self::File(path) => Some(path.display().to_string()),
            Self::Package(package) => Some(package.at(None).to_string()),
            Self::Command => None,
        }
    }

    /// Whether somebody other than the user chose what it asks for.
    pub fn has_author(&self) -> bool {
        !matches!(self, Self::Package(_) | Self::Command)
    }
}

fn load_file(path: &Path) -> Result<Loaded, Error> {
    let mut path = file::resolve(path);
    if path.is_dir() {
        let found = manifest::FILE_NAMES.iter().map(|name| path.join(name)).find(|p| p.exists());
        path = found.ok_or(Error::NoManifest(path))?;
    }
    let bytes = file::read(&path, manifest::LARGEST_BYTES)?;
    let (manifest, warnings) =
        Manifest::parse(&bytes).map_err(stockade_store::Error::invalid(&path))?;
    let warnings = warnings.iter().map(|warning| {
        let hint = warning.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        warning.in_file(path.display()) + &hint
    });
    Ok(Loaded { warnings: warnings.collect(), manifest, origin: Origin::File(path) })
}

/// A source without a manifest gets one that grants nothing.
fn written_for(command: &str, origin: Origin) -> Loaded {
    let manifest = Manifest {
        addon: Metadata { name: slug(program_name(command)), ..Metadata::default() },
        mcp: Wiring { command: command.to_owned(), ..Wiring::default() },
        capabilities: Some(Capabilities::nothing()),
        ..Manifest::default()
    };
    Loaded { manifest, origin, warnings: Vec::new() }
}
