//! What the user is asked to agree to. Making one runs nothing of the addon and writes nothing.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use stockade_launch::Host;
use stockade_launch::program::{self, Program};
use stockade_policy::capabilities::Capabilities;
use stockade_policy::document::Problem;
use stockade_policy::manifest::{Artifact, Dependency, Manifest};
use stockade_policy::package::Package;
use stockade_policy::runner::{Invocation, program_name};
use stockade_policy::server::{Server, check_name};
use stockade_policy::template;
use stockade_policy::wiring::{Transport, check_headers};

use stockade_store::Additions;

use crate::forms::bundle::Bundle;
use crate::forms::{Form, refuse_unasked};
use crate::packs::Fetched;
use crate::paths::stored;
use crate::{Error, Loaded, Origin};

/// What the command line adds to a source.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub name: Option<String>,
    pub additions: Additions,
    /// In place of the manifest's own.
    pub capabilities: Option<Capabilities>,
}

/// The key of this machine's entry under `[artifacts]`.
pub(crate) static PLATFORM: LazyLock<String> = LazyLock::new(|| {
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-gnu" };
    format!("{}-{system}", std::env::consts::ARCH)
});

#[derive(Debug, Clone)]
pub struct Candidate {
    /// With the command line's arguments added.
    pub manifest: Manifest,
    pub origin: Origin,
    pub warnings: Vec<String>,
    /// The entry to be. Where there is a download, its command is only a name so far.
    pub server: Server,
    pub download: Option<Download>,
    /// Secrets that its source asks for. Each has to be stored as this addon's own.
    pub own_secrets: Vec<String>,
    pub(crate) form: Option<Form>,
    pub(crate) additions: Additions,
    pub(crate) pack: Option<Fetched>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Download {
    Artifact(Artifact),
    Bundle,
    Package {
        package: Package,
        /// The names that its command may have, best first. None means its default one.
        bins: Vec<String>,
        python: Option<String>,
    },
}

impl Candidate {
    /// One that can be shown, even if it could not be installed.
    pub fn draft(host: &Host, loaded: Loaded, request: Request) -> Result<Self, Error> {
        let Loaded { mut manifest, origin, warnings, pack, form } = loaded;
        let Request { name, mut additions, capabilities } = request;
        let own_secrets = match &form {
            Some(form) => form.fill(host, &mut manifest, &mut additions)?,
            None => refuse_unasked(&additions, &[]).map(|()| Vec::new())?,
        };
        let name = name.unwrap_or_else(|| manifest.addon.name.clone());
        check_name(&name)?;
        manifest.mcp.args.extend(additions.args.iter().cloned());

        let mut server = Server::new(
            &name,
            manifest.mcp.clone(),
            capabilities.or(manifest.capabilities.clone()),
        );
        server.version.clone_from(&manifest.addon.version);
        server.source = origin.as_source();
        server.disallow(&additions.withdrawn);
        server.allow(&additions.grants)?;
        server.wiring.env.extend(additions.env.iter().cloned());
        server.allow_sampling = additions.allow_sampling;
        if server.wiring.transport == Transport::Http {
            server.wiring.headers.extend(additions.headers.iter().cloned());
            server.wiring.ca_file = additions.ca_file.clone().or(server.wiring.ca_file);
            check_headers(&server.wiring.headers)?;
        } else if !additions.headers.is_empty() || additions.ca_file.is_some() {
            let problem = Problem::new("--header and --ca-file are for a remote server");
            return Err(problem.with_hint("a local one takes its settings through --env").into());
        }

        let mut candidate = Self {
            manifest,
            origin,
            warnings,
            server,
            download: None,
            own_secrets,
            form,
            additions,
            pack,
        };
        if candidate.server.wiring.transport == Transport::Stdio
            && candidate.server.wiring.is_runnable()
        {
            candidate.choose_download();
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
        if !self.manifest.artifacts.is_empty() && install.is_none() && is_missing() {
            let problem = Problem::new(format!("`{name}` has no artifact for {}", *PLATFORM));
            return Err(problem
                .with_hint(format!("build `{}` yourself, and put it on PATH", mcp.command))
                .into());
        }
        match install.as_ref().filter(|_| mcp.transport == Transport::Stdio && is_missing()) {
            Some(install) => Err(Error::ForeignManager {
                program: mcp.command.clone(),
                manager: install.manager.label(),
                by_hand: install.by_hand(),
            }),
            None => Ok(()),
        }
    }

    /// For where nobody can be asked for them.
    pub fn check_own_secrets(&self, host: &Host) -> Result<(), Error> {
        let addon = self.server.name.clone();
        self.unstored_own_secrets(host)?
            .pop()
            .map_or(Ok(()), |name| Err(Error::MissingSecret { addon, name }))
    }

    pub fn unstored_own_secrets(&self, host: &Host) -> Result<Vec<String>, Error> {
        let stored = (!self.own_secrets.is_empty())
            .then(|| host.store.secrets())
            .transpose()?
            .unwrap_or_default();
        let is_missing = |name: &&String| {
            stored.meant(&self.server.name, name).is_none_or(|found| found.addon.is_none())
        };
        Ok(self.own_secrets.iter().filter(is_missing).cloned().collect())
    }

    /// The packs that an install brings along.
    pub fn dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.manifest.dependencies.iter().filter(|dependency| !dependency.optional)
    }

    /// The key that signed the pack that it came in.
    pub fn publisher_key(&self) -> Option<&str> {
        self.pack.as_ref().map(|fetched| fetched.pack.public_key.as_str())
    }

    pub(crate) fn bundle(&self) -> Option<&Bundle> {
        match &self.form {
            Some(Form::Bundle(bundle)) => Some(bundle),
            _ => None,
        }
    }

    fn choose_download(&mut self) {
        if self.bundle().is_some() {
            self.download = Some(Download::Bundle);
            return;
        }
        if let Some(artifact) = self.manifest.artifacts.get(&*PLATFORM) {
            self.server.wiring.command.clone_from(&artifact.filename);
            self.server.wiring.sha256 = Some(artifact.sha256.clone());
            self.download = Some(Download::Artifact(artifact.clone()));
            return;
        }
        let Manifest { mcp, install, .. } = &self.manifest;
        let runner = Invocation::parse(&mcp.words().collect::<Vec<_>>());
        let declared = install.as_ref().and_then(|install| install.locked_package());
        let (package, mut bins, python) = match (&self.origin, runner, declared) {
            (Origin::Package(package), ..) => (package.clone(), Vec::new(), None),
            (_, Some(runner), declared)
                if runner.package.is_pinned() || declared.is_some() || self.form.is_some() =>
            {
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
        if let Some(bin) = self.additions.bin.clone() {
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
        // `python server.py` means the file beside the manifest, or where the user is.
        let names_a_file = |word: &String| !word.starts_with('/') && base.join(word).is_file();
        let is_local = folder.is_some() || self.origin == Origin::Typed;
        if is_local && wiring.cwd.is_none() && wiring.args.iter().any(names_a_file) {
            wiring.cwd = Some(stored(base)?);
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
                let chosen: Option<PathBuf> = program.interpreter.filter(|_| program.is_unsettled);
                server.interpreter = chosen.as_deref().map(stored).transpose()?;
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
