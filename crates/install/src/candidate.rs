//! What the user is asked to agree to. Making one runs nothing of the addon and writes nothing.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use stockade_document::Problem;
use stockade_launch::UserContext;
use stockade_launch::program::{self, Program};
use stockade_manifest::addon::{Artifact, Dependency, Manifest};
use stockade_manifest::runner::{Invocation, program_name};
use stockade_manifest::transport::{LocalCommand, Transport, check_headers};
use stockade_permissions::Capabilities;
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;
use stockade_types::package::Package;
use stockade_types::template;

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
    pub server: ServerEntry,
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
    pub fn draft(user: &UserContext, loaded: Loaded, request: Request) -> Result<Self, Error> {
        let Loaded { mut manifest, origin, warnings, pack, form } = loaded;
        let Request { name, mut additions, capabilities } = request;
        let own_secrets = match &form {
            Some(form) => form.fill(user, &mut manifest, &mut additions)?,
            None => refuse_unasked(&additions, &[]).map(|()| Vec::new())?,
        };
        let name = name.as_ref().unwrap_or(&manifest.addon.name).parse()?;
        if let Some(transport) = &mut manifest.mcp {
            transport.args_mut().extend(additions.args.iter().cloned());
        }
        // An addon that is only listed is shown as a command without a program.
        let transport = manifest.mcp.clone().unwrap_or(Transport::Stdio(LocalCommand::new("")));

        let mut server =
            ServerEntry::new(name, transport, capabilities.or(manifest.capabilities.clone()));
        server.version.clone_from(&manifest.addon.version);
        server.source = origin.as_source();
        server.timeouts = manifest.timeouts;
        server.disallow(&additions.withdrawn);
        server.allow(&additions.grants)?;
        server.transport.env_mut().extend(additions.env.iter().cloned());
        server.allow_sampling = additions.allow_sampling;
        if let Transport::Http(endpoint) = &mut server.transport {
            endpoint.headers.extend(additions.headers.iter().cloned());
            endpoint.ca_file = additions.ca_file.clone().or(endpoint.ca_file.take());
            check_headers(&endpoint.headers)?;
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
        if let Some(Transport::Stdio(mut command)) = candidate.manifest.mcp.clone() {
            command.env.extend(candidate.additions.env.iter().cloned());
            candidate.choose_download(&mut command);
            candidate.settle_paths(user, &mut command)?;
            candidate.server.transport = Transport::Stdio(command);
        }
        Ok(candidate)
    }

    pub fn check_installable(&self, user: &UserContext) -> Result<(), Error> {
        let (Manifest { addon, mcp, install, .. }, name) =
            (&self.manifest, &self.server.name.to_string());
        self.manifest
            .check_minimum_versions(env!("CARGO_PKG_VERSION"))
            .map_err(|source| Error::TooOld { name: name.clone(), source })?;
        let Some(transport) = mcp else {
            return Err(Error::ListedOnly { name: name.clone(), homepage: addon.homepage.clone() });
        };
        let Transport::Stdio(command) = transport else { return Ok(()) };
        let is_missing =
            || self.download.is_none() && program::on_path(user, &command.program).is_err();
        if !self.manifest.artifacts.is_empty() && install.is_none() && is_missing() {
            let problem = Problem::new(format!("`{name}` has no artifact for {}", *PLATFORM));
            return Err(problem
                .with_hint(format!("build `{}` yourself, and put it on PATH", command.program))
                .into());
        }
        match install.as_ref().filter(|_| is_missing()) {
            Some(install) => Err(Error::ForeignManager {
                program: command.program.clone(),
                manager: install.manager.label(),
                by_hand: install.by_hand(),
            }),
            None => Ok(()),
        }
    }

    /// For where nobody can be asked for them.
    pub fn check_own_secrets(&self, user: &UserContext) -> Result<(), Error> {
        let addon = self.server.name.to_string();
        self.unstored_own_secrets(user)?
            .pop()
            .map_or(Ok(()), |name| Err(Error::MissingSecret { addon, name }))
    }

    pub fn unstored_own_secrets(&self, user: &UserContext) -> Result<Vec<String>, Error> {
        let stored = (!self.own_secrets.is_empty())
            .then(|| user.store.secrets())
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

    fn choose_download(&mut self, command: &mut LocalCommand) {
        if self.bundle().is_some() {
            self.download = Some(Download::Bundle);
            return;
        }
        if let Some(artifact) = self.manifest.artifacts.get(&*PLATFORM) {
            command.program.clone_from(&artifact.filename);
            command.pin = Some(artifact.sha256);
            self.download = Some(Download::Artifact(artifact.clone()));
            return;
        }
        let install = &self.manifest.install;
        let runner = Invocation::parse(&command.words().collect::<Vec<_>>());
        let declared = install.as_ref().and_then(|install| install.locked_package());
        let (package, mut bins, python) = match (&self.origin, runner, declared) {
            (Origin::Package(package), ..) => (package.clone(), Vec::new(), None),
            (_, Some(runner), declared)
                if runner.package.is_exact() || declared.is_some() || self.form.is_some() =>
            {
                command.args = runner.args;
                let package = declared.filter(|_| !runner.package.is_exact());
                (package.unwrap_or(runner.package), Vec::from_iter(runner.bin), runner.python)
            }
            (_, _, Some(package)) => {
                let other_name = install.iter().filter_map(|install| install.bin.clone());
                (
                    package,
                    [program_name(&command.program).into()].into_iter().chain(other_name).collect(),
                    None,
                )
            }
            _ => return,
        };
        if let Some(bin) = self.additions.bin.clone() {
            bins = vec![bin];
        }
        command.program = bins.first().map_or(package.base_name(), String::as_str).into();
        self.server.package = Some(package.clone());
        self.download = Some(Download::Package { package, bins, python });
    }

    /// Makes paths absolute, since a client starts the gateway elsewhere and with a shorter PATH.
    fn settle_paths(&mut self, user: &UserContext, local: &mut LocalCommand) -> Result<(), Error> {
        let folder = match &self.origin {
            Origin::File(path) => path.parent(),
            _ => None,
        };
        let base = folder.unwrap_or(&user.directory);
        let server = &mut self.server;
        if let Some(folder) = folder.filter(|folder| !user.home.starts_with(folder)) {
            server.code.push(stored(folder)?);
        }
        local.args = local.args.iter().map(|argument| template::from_argument(argument)).collect();
        if let Some(cwd) = local.cwd.as_mut().filter(|cwd| !cwd.starts_with(['~', '{'])) {
            *cwd = stored(&stockade_store::file::resolve(&base.join(&*cwd)))?;
        }
        // `python server.py` means the file beside the manifest, or where the user is.
        let names_a_file = |word: &String| !word.starts_with('/') && base.join(word).is_file();
        let is_local = folder.is_some() || self.origin == Origin::Typed;
        if is_local && local.cwd.is_none() && local.args.iter().any(names_a_file) {
            local.cwd = Some(stored(base)?);
        }
        if self.download.is_some() || local.program.starts_with('{') {
            return Ok(());
        }
        let command = user.expand_path(&template::literal(&local.program), Path::new("/"));
        let beside_manifest =
            folder.map(|folder| folder.join(&command)).filter(|path| path.is_file());
        let found = match Program::find(user, &command, base, None) {
            Err(missing) => {
                beside_manifest.map_or(Err(missing), |p| Program::find(user, &p, base, None))
            }
            found => found,
        };
        match found {
            Ok(program) => {
                local.program = stored(&program.file)?;
                let chosen: Option<PathBuf> = program.interpreter.filter(|_| program.is_unsettled);
                server.interpreter = chosen.as_deref().map(stored).transpose()?;
            }
            // Trying the server reports this, and `--no-verify` is for a program still to come.
            Err(_) if command.components().count() > 1 => {
                local.program = stored(&base.join(command))?
            }
            Err(_) => {}
        }
        Ok(())
    }
}
