//! All that is known about a launch before it is checked.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use stockade_manifest::transport::LocalCommand;
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Isolation, Network, Permissions};
use stockade_policy::addon_policy::SandboxMode;
use stockade_policy::config::Explaining;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::{PackageManagerPermit, Rules};
use stockade_policy::server::ServerEntry;
use stockade_sandbox::{
    Access, Backend, Confinement, MissingSupport, Network as SandboxNetwork, Support,
};
use stockade_store::Plugin;
use stockade_types::AddonName;

use crate::file_access::{FileAccess, OwnFiles};
use crate::guarded::GuardedPaths;
use crate::program::Program;
use crate::runtimes::check_runtime;
use crate::{Error, UserContext, path_caps};

// Consent and policies compare limits with the first, and the keeper enforces the second.
const _: () =
    assert!(stockade_permissions::limits::DEFAULT_PROCESSES == stockade_sandbox::DEFAULT_MAX_TASKS);

#[derive(Clone)]
pub(crate) struct Plan<'a> {
    pub(crate) user: &'a UserContext,
    pub(crate) rules: &'a Rules,
    pub(crate) subject: Subject<'a>,
    pub(crate) isolation: Isolation,
    /// `None` for a remote addon, and for a plugin when none of its commands is meant.
    pub(crate) command: Option<LocalCommand>,
    pub(crate) is_downloaded: bool,
    /// Whether what the program offers is compared with what was approved.
    pub(crate) is_offer_compared: bool,
    pub(crate) home: Home<'a>,
    pub(crate) more_args: Vec<OsString>,
    pub(crate) more_env: Vec<(OsString, OsString)>,
    /// A folder in Stockade's store that the process starts in and may write: a plugin's folder, or
    /// the folder that a package manager fills.
    pub(crate) works_in: Option<PathBuf>,
    pub(crate) helpers: Vec<PathBuf>,
    pub(crate) settings: Vec<PathBuf>,
    /// What holds if the config does not set `explain`.
    pub(crate) default_explaining: Explaining,
}

/// What is launched.
#[derive(Clone, Copy)]
pub(crate) enum Subject<'a> {
    /// `trial` is the provenance of an addon that is not installed yet.
    Addon {
        server: &'a ServerEntry,
        trial: Option<&'a Provenance>,
    },
    Plugin(&'a Plugin),
    PackageManager(&'a PackageManagerPermit),
}

#[derive(Debug, Clone)]
pub(crate) enum Home<'a> {
    /// The addon's own folder, which is kept between launches.
    Lasting(&'a AddonName),
    /// A new folder, which is deleted when the tree ends.
    Throwaway,
    /// A folder that the caller filled, which is also deleted when the tree ends.
    Prepared(PathBuf),
    /// No private folder. HOME names the user's home, which does not make that folder readable.
    Users,
}

impl<'a> Plan<'a> {
    pub(crate) fn new(
        user: &'a UserContext,
        rules: &'a Rules,
        subject: Subject<'a>,
        isolation: Isolation,
    ) -> Self {
        Self {
            user,
            rules,
            subject,
            isolation,
            command: None,
            is_downloaded: true,
            is_offer_compared: false,
            home: Home::Throwaway,
            more_args: Vec::new(),
            more_env: Vec::new(),
            works_in: None,
            helpers: Vec::new(),
            settings: Vec::new(),
            default_explaining: Explaining::WithoutWatching,
        }
    }

    /// The entry, if an addon is launched.
    pub(crate) fn server(&self) -> Option<&'a ServerEntry> {
        match self.subject {
            Subject::Addon { server, .. } => Some(server),
            Subject::Plugin(_) | Subject::PackageManager(_) => None,
        }
    }

    pub(crate) fn is_remote(&self) -> bool {
        self.server().is_some_and(|server| server.transport.is_remote())
    }

    pub(crate) fn secrets(&self) -> &'a [SecretGrant] {
        self.server().map_or(&[], |server| &server.secrets)
    }

    pub(crate) fn has_bound_secret(&self) -> bool {
        self.server().is_some_and(ServerEntry::has_bound_secret)
    }

    /// The command's own arguments, in stored form.
    pub(crate) fn args(&self) -> &[String] {
        self.command.as_ref().map_or(&[], |command| &command.args)
    }

    /// The absolute paths among the command's arguments.
    pub(crate) fn paths_in_args(&self, data: &Path) -> Vec<PathBuf> {
        let paths = self.args().iter().map(|argument| self.user.expand_path(argument, data));
        paths.filter(|path| path.is_absolute()).collect()
    }

    /// The folder of the addon's installs, which lies among Stockade's own folders.
    pub(crate) fn code_dir(&self) -> Option<PathBuf> {
        match self.subject {
            Subject::Addon { server, .. } => Some(self.user.store.code_dir(&server.name)),
            Subject::PackageManager(permit) => Some(self.user.store.code_dir(permit.addon())),
            Subject::Plugin(_) => None,
        }
    }

    pub(crate) fn guarded_paths(&self) -> GuardedPaths {
        let guarded_paths = GuardedPaths::new(self.user, &self.rules.config.console.sources);
        let denied = path_caps::denied_paths(self, &guarded_paths);
        guarded_paths.denying(denied)
    }

    /// The folder that the program would start in without a sandbox.
    pub(crate) fn wanted_folder(&self, data: &Path) -> PathBuf {
        match self.command.as_ref().and_then(|command| command.cwd.as_ref()) {
            Some(cwd) => self.user.expand_path(cwd, data),
            None => self.works_in.clone().unwrap_or_else(|| self.user.directory.clone()),
        }
    }

    pub(crate) fn program(&self, data: &Path) -> Result<Program, Error> {
        let user = self.user;
        if !self.is_downloaded {
            return Err(Error::NoCommand);
        }
        let command = self.command.as_ref().ok_or(Error::NoCommand)?;
        let folder = self.wanted_folder(data);
        let interpreter = self.server().and_then(|server| server.interpreter.as_ref());
        let mut interpreter = interpreter.map(|path| user.expand_path(path, data));
        let mut program = user.expand_path(&command.program, data);
        if let Some(server) = self.server()
            && let Some(replacement) = check_runtime(user, server)?
        {
            *interpreter.as_mut().unwrap_or(&mut program) = replacement.path;
        }
        Program::find(user, &program, &folder, interpreter)
    }

    /// What the kernel can enforce. Fails if that is less than the launch must have.
    pub(crate) fn support(&self) -> Result<Support, Error> {
        let support = Support::query(self.user.max_landlock_abi);
        let Some(permissions) = self.isolation.permissions() else { return Ok(support) };
        if !self.must_be_confined(permissions) {
            return Ok(support);
        }
        if let Some(missing) = support.missing() {
            return Err(Error::NoSandbox(missing));
        }
        if permissions.enforce_exec && support.backend == Backend::Bubblewrap {
            return Err(Error::NoSandbox(MissingSupport::LandlockForExec));
        }
        Ok(support)
    }

    /// False if the launch may go ahead unconfined on a machine that has no sandbox.
    fn must_be_confined(&self, permissions: &Permissions) -> bool {
        let policy = self.rules.addons();
        if self.server().is_some_and(|server| server.capabilities.is_none()) {
            return policy.sandbox == SandboxMode::Strict;
        }
        policy.enforce_capabilities || self.sandbox_network(permissions) == SandboxNetwork::Relayed
    }

    pub(crate) fn file_access<'r>(
        &'r self,
        guarded_paths: &'r GuardedPaths,
        permissions: &Permissions,
        program: Option<&Program>,
        data: &'r Path,
    ) -> Result<FileAccess<'r>, Error> {
        let own = OwnFiles {
            data,
            code_dir: self.code_dir(),
            code: self.server().map_or(&[], |server| server.code.as_slice()),
            names_interpreter: self.server().is_some_and(|server| server.interpreter.is_some()),
        };
        let mut files = FileAccess::new(self.user, guarded_paths, own, permissions)?;
        if let Some(folder) = &self.works_in {
            files.granted.push(guarded_paths.rule_for(folder, Access::Write));
        }
        if let Some(program) = program {
            files.add_program(program, self.rules)?;
        }
        for helper in &self.helpers {
            let program = Program::find(self.user, helper, Path::new("/"), None)?;
            files.add_program(&program, self.rules)?;
        }
        for path in &self.settings {
            files.add_setting(path);
        }
        Ok(files)
    }

    /// The permissions in the sandbox's terms.
    pub(crate) fn confinement(
        &self,
        guarded_paths: &GuardedPaths,
        permissions: &Permissions,
        files: &FileAccess<'_>,
    ) -> Confinement {
        let explaining = self.explaining();
        let write_grants = files.granted.iter().filter(|rule| rule.access == Access::Write);
        Confinement {
            write_grants: write_grants.map(|rule| rule.path.clone().into()).collect(),
            paths: [&files.granted[..], &files.implied].concat(),
            system_exclusions: guarded_paths.system_exclusions(),
            listing_mirror: None,
            network: self.sandbox_network(permissions),
            links: files.links.iter().map(Into::into).collect(),
            absent: files.absent.iter().map(Into::into).collect(),
            loopback_ports: Vec::new(),
            programs: None,
            protected: files.protected.iter().map(Into::into).collect(),
            sockets: files.sockets.iter().map(Into::into).collect(),
            listen_ports: permissions.listen.clone(),
            reports_denials: explaining != Explaining::Off,
            watches_paths: explaining == Explaining::WatchingPaths,
            max_total_memory_bytes: permissions.total_memory.map(|size| size.0),
            max_tasks: permissions.processes,
            max_memory_bytes: permissions.memory.map(|size| size.0),
            max_landlock_abi: self.user.max_landlock_abi,
            namespaces: self.user.namespaces,
        }
    }

    fn explaining(&self) -> Explaining {
        let Some(server) = self.server() else { return Explaining::Off };
        match self.rules.config.explaining(server) {
            Explaining::WithoutWatching => self.default_explaining,
            chosen => chosen,
        }
    }

    /// Both a list of hosts and a bound secret need Stockade to make the connections.
    fn sandbox_network(&self, permissions: &Permissions) -> SandboxNetwork {
        if permissions.network.is_closed() {
            SandboxNetwork::None
        } else if permissions.network == Network::Any && !self.has_bound_secret() {
            SandboxNetwork::Full
        } else {
            SandboxNetwork::Relayed
        }
    }
}
