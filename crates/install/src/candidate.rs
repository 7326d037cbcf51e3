//! What the user is asked to agree to. Making one runs nothing of the addon and writes nothing.

use std::path::{Path, PathBuf};

use stockade_launch::Host;
use stockade_launch::program::{self, Program};
use stockade_policy::capabilities::{Capabilities, Grants};
use stockade_policy::manifest::Manifest;
use stockade_policy::package::Package;
use stockade_policy::risk::{self, Finding};
use stockade_policy::runner::{Invocation, program_name};
use stockade_policy::server::{Server, check_name};
use stockade_policy::template;
use stockade_policy::wiring::Transport;

use crate::{Error, Loaded, Origin};

/// What the command line adds to a source.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub name: Option<String>,
    pub grants: Grants,
    /// Literal values.
    pub env: Vec<(String, String)>,
    pub args: Vec<String>,
    /// Which of a package's commands to run.
    pub bin: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Candidate {
    /// With the command line's arguments added.
    pub manifest: Manifest,
    pub origin: Origin,
    pub warnings: Vec<String>,
    /// The entry to be. Where there is a download, its command is only a name so far.
    pub server: Server,
    pub download: Option<Download>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Download {
    Package {
        package: Package,
        /// The names that its command may have, best first. None means its default one.
        bins: Vec<String>,
        python: Option<String>,
    },
}

impl Candidate {
    pub fn new(host: &Host, loaded: Loaded, request: Request) -> Result<Self, Error> {
        let candidate = Self::draft(host, loaded, request)?;
        candidate.check_installable(host)?;
        Ok(candidate)
    }

    /// One that can be shown, even if it could not be installed.
    pub fn draft(host: &Host, loaded: Loaded, request: Request) -> Result<Self, Error> {
        let Loaded { mut manifest, origin, warnings } = loaded;
        let name = request.name.clone().unwrap_or_else(|| manifest.addon.name.clone());
        check_name(&name)?;
        manifest.mcp.args.extend(request.args);

        let mut server = Server::new(&name, manifest.mcp.clone(), manifest.capabilities.clone());
        server.version.clone_from(&manifest.addon.version);
        server.source = origin.as_source();
        if request.grants != Grants::default() {
            server.capabilities.get_or_insert_with(Capabilities::nothing).add(&request.grants);
        }
        let literal = |(name, value): &(String, String)| (name.clone(), template::literal(value));
        server.wiring.env.extend(request.env.iter().map(literal));

        let mut candidate = Self { manifest, origin, warnings, server, download: None };
        if candidate.server.wiring.transport == Transport::Stdio
            && candidate.server.wiring.is_runnable()
        {
            candidate.choose_download(request.bin);
            candidate.settle_paths(host)?;
        }
        Ok(candidate)
    }

    pub fn check_installable(&self, host: &Host) -> Result<(), Error> {
        let (Manifest { addon, mcp, install, .. }, name) = (&self.manifest, &self.server.name);
        self.manifest
            .check_minimum_versions(env!("CARGO_PKG_VERSION"))
            .map_err(|source| Error::TooOld { name: name.clone(), source })?;
        if !mcp.is_runnable() {
            return Err(Error::ListedOnly { name: name.clone(), homepage: addon.homepage.clone() });
        }
        let is_missing =
            || self.download.is_none() && program::on_path(host, &mcp.command).is_err();
        match install.as_ref().filter(|_| mcp.transport == Transport::Stdio && is_missing()) {
            Some(install) => Err(Error::ForeignManager {
                program: mcp.command.clone(),
                manager: install.manager.label(),
                by_hand: install.by_hand(),
            }),
            None => Ok(()),
        }
    }

    /// A static review of how the server is started.
    pub fn findings(&self) -> Vec<Finding> {
        let mut wiring = self.manifest.mcp.clone();
        wiring.env.clone_from(&self.server.wiring.env);
        risk::assess(&wiring)
    }

    fn choose_download(&mut self, bin: Option<String>) {
        let Manifest { mcp, install, .. } = &self.manifest;
        let runner = Invocation::parse(&mcp.words().collect::<Vec<_>>());
        let declared = install.as_ref().and_then(|install| install.locked_package());
        let (package, mut bins, python) = match (&self.origin, runner, declared) {
            (Origin::Package(package), ..) => (package.clone(), Vec::new(), None),
            (_, Some(runner), declared) if runner.package.is_pinned() || declared.is_some() => {
                self.server.wiring.args = runner.args;
                let package = declared.filter(|_| !runner.package.is_pinned());
                (package.unwrap_or(runner.package), Vec::from_iter(runner.bin), runner.python)
            }
            (_, _, Some(package)) => {
                let other_name = install.iter().filter_map(|install| install.bin.clone());
                (
                    package,
                    [program_name(&mcp.command).into()].into_iter().chain(other_name).collect(),
                    None,
                )
            }
            _ => return,
        };
        if let Some(bin) = bin {
            bins = vec![bin];
        }
        self.server.wiring.command =
            bins.first().map_or(package.base_name(), String::as_str).into();
        self.server.package = Some(package.clone());
        self.download = Some(Download::Package { package, bins, python });
    }

    /// Makes paths absolute, since a client starts the gateway elsewhere and with a shorter PATH.
    fn settle_paths(&mut self, host: &Host) -> Result<(), Error> {
        let folder = match &self.origin {
            Origin::File(path) => path.parent(),
            _ => None,
        };
        let base = folder.unwrap_or(&host.directory);
        let server = &mut self.server;
        if let Some(folder) = folder.filter(|folder| !host.home.starts_with(folder)) {
            server.code.push(stored(folder)?);
        }
        let wiring = &mut server.wiring;
        wiring.args =
            wiring.args.iter().map(|argument| template::from_argument(argument)).collect();
        if let Some(cwd) = wiring.cwd.as_mut().filter(|cwd| !cwd.starts_with(['~', '{'])) {
            *cwd = stored(&stockade_store::file::resolve(&base.join(&*cwd)))?;
        }
        if self.download.is_some() || wiring.command.starts_with('{') {
            return Ok(());
        }
        let command = host.expand_path(&template::literal(&wiring.command), Path::new("/"));
        let beside_manifest =
            folder.map(|folder| folder.join(&command)).filter(|path| path.is_file());
        let found = match Program::find(host, &command, base, None) {
            Err(missing) => {
                beside_manifest.map_or(Err(missing), |p| Program::find(host, &p, base, None))
            }
            found => found,
        };
        match found {
            Ok(program) => {
                wiring.command = stored(&program.file)?;
                let searched: Option<PathBuf> = program.interpreter.filter(|_| program.searched);
                server.interpreter = searched.as_deref().map(stored).transpose()?;
            }
            // Trying the server reports this, and `--no-verify` is for a program still to come.
            Err(_) if command.components().count() > 1 => {
                wiring.command = stored(&base.join(command))?
            }
            Err(_) => {}
        }
        Ok(())
    }
}

/// A path as an entry holds it.
pub(crate) fn stored(path: &Path) -> Result<String, Error> {
    let text = path.to_str().ok_or_else(|| stockade_launch::Error::NotUtf8(path.to_owned()))?;
    Ok(template::literal(text))
}
