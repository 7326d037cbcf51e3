//! Locked installs, made by the user's own package manager inside the sandbox.

mod job;
mod npm;
mod npm_settings;
mod python;
mod python_settings;

use std::path::{Path, PathBuf};

use stockade_launch::program;
use stockade_policy::rules::PackageManagerPermit;
use stockade_store::file;
use stockade_types::package::{Ecosystem, Package};

use crate::lock::Locked;
use crate::{Context, Error};

pub(crate) struct Order<'a> {
    pub(crate) permit: &'a PackageManagerPermit,
    pub(crate) package: &'a Package,
    pub(crate) bins: &'a [String],
    pub(crate) python: Option<&'a str>,
}

pub(crate) struct Installed {
    pub(crate) version: String,
    pub(crate) command: PathBuf,
    pub(crate) interpreter: Option<PathBuf>,
    pub(crate) locked: Vec<Locked>,
}

pub(crate) fn install(
    context: Context<'_>,
    order: &Order<'_>,
    folder: &Path,
) -> Result<Installed, Error> {
    file::create_private_dir(folder)?;
    let installed = match order.package.ecosystem {
        Ecosystem::Npm => npm::install(context, order, folder)?,
        Ecosystem::Pypi => python::install(context, order, folder)?,
    };
    // The command is always readable, so a package must not be able to point it elsewhere.
    let is_interpreter =
        installed.interpreter.is_none() && installed.command.ends_with("bin/python");
    if !is_interpreter && !file::resolve(&installed.command).starts_with(folder) {
        return Err(order.unlockable("its command leads out of its own folder"));
    }
    Ok(installed)
}

/// A locked Python environment for code that is no package itself.
pub(crate) fn environment_with(
    context: Context<'_>,
    permit: &PackageManagerPermit,
    wanted: &[String],
    folder: &Path,
) -> Result<(PathBuf, Vec<Locked>), Error> {
    file::create_private_dir(folder)?;
    let package = &Package::parse(Ecosystem::Pypi, permit.addon())?;
    python::environment_with(
        context,
        &Order { permit, package, bins: &[], python: None },
        wanted,
        folder,
    )
}

/// Asks the package's registry, through the user's own tool.
pub(crate) fn newest(
    context: Context<'_>,
    permit: &PackageManagerPermit,
    package: &Package,
) -> Result<String, Error> {
    let (package, scratch) = (&package.at(None), context.user.scratch()?);
    let order = Order { permit, package, bins: &[], python: None };
    let found = match package.ecosystem {
        Ecosystem::Npm => npm::newest(context, &order, scratch.path())?,
        Ecosystem::Pypi => python::newest(context, &order, scratch.path())?,
    };
    found.ok_or_else(|| Error::NoVersion { name: package.to_string(), wanted: "latest".to_owned() })
}

impl Order<'_> {
    fn tool(&self, context: Context<'_>, name: &'static str) -> Result<PathBuf, Error> {
        program::on_path(context.user, name).map_err(|error| match error {
            stockade_launch::Error::NotFound(_) => {
                Error::MissingTool { tool: name, package: self.package.to_string() }
            }
            other => other.into(),
        })
    }

    /// The command that was asked for, or else the package's only one, or the one named like it.
    fn choose<'c>(&self, commands: &'c [(String, PathBuf)]) -> Result<&'c Path, Error> {
        let named = |name: &str| commands.iter().find(|(own, _)| own == name);
        let only =
            commands.first().filter(|(_, first)| commands.iter().all(|(_, path)| path == first));
        let chosen = match self.bins {
            [] => only.or_else(|| named(self.package.base_name())),
            wanted => wanted.iter().find_map(|name| named(name)),
        };
        chosen.map(|(_, path)| path.as_path()).ok_or_else(|| Error::NoCommand {
            package: self.package.to_string(),
            wanted: self.bins.first().cloned(),
            available: commands.iter().map(|(name, _)| name.clone()).collect(),
        })
    }

    fn unlockable(&self, why: impl Into<String>) -> Error {
        Error::Unlockable { package: self.package.to_string(), why: why.into() }
    }
}

/// The start of a file, as text.
fn opening(path: &Path) -> String {
    use std::io::Read;
    let mut start = Vec::new();
    let _ = file::open_regular(path).and_then(|file| file.take(4096).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into_owned()
}
