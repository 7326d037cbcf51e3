//! The ways to ask for a launch. Each constructor fixes which checks apply.

use std::ffi::OsString;
use std::path::PathBuf;

use stockade_manifest::transport::LocalCommand;
use stockade_permissions::{Isolation, Network, Permissions};
use stockade_policy::asking::AskList;
use stockade_policy::config::Explaining;
use stockade_policy::denying::{KnownAs, ToolLists};
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::{PackageManagerPermit, Rules};
use stockade_policy::server::ServerEntry;

use crate::plan::{Home, Plan, Subject};
use crate::references::filled_command;
use crate::workspaces::follow_into_worktree;
use crate::{
    AddressCheck, Cleared, Error, Preview, UserContext, admit, known_as, path_caps, prepare,
    preview, source,
};

/// A launch that has not been checked yet.
#[derive(Clone)]
pub struct Launch<'a>(Plan<'a>);

/// One run of a package manager.
pub struct PackageManagerRun {
    /// The package manager's command, in stored form.
    pub program: String,
    pub args: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub network: Network,
    /// The run's HOME, which the caller has filled. That folder is deleted when the run ends.
    pub home: PathBuf,
    /// The folder that the run starts in, and the only lasting one that it can write.
    pub folder: PathBuf,
    /// Programs that the run will start, which are made readable as `program` is.
    pub helpers: Vec<PathBuf>,
    /// Files and folders that the user's settings for the package manager name.
    pub settings: Vec<PathBuf>,
}

impl<'a> Launch<'a> {
    /// An entry of the config. Its install's receipt, if it has one, says where it came from.
    pub fn addon(user: &'a UserContext, rules: &'a Rules, server: &'a ServerEntry) -> Self {
        Self::of_entry(user, rules, server, None)
    }

    /// An entry that is being tried before it is installed, so it has no receipt and no home yet.
    pub fn trial(
        user: &'a UserContext,
        rules: &'a Rules,
        server: &'a ServerEntry,
        provenance: &'a Provenance,
    ) -> Self {
        Self::of_entry(user, rules, server, Some(provenance)).with_throwaway_home()
    }

    pub fn package_manager(
        user: &'a UserContext,
        rules: &'a Rules,
        permit: &'a PackageManagerPermit,
        run: PackageManagerRun,
    ) -> Self {
        let permissions = Permissions { network: run.network, ..Permissions::default() };
        let subject = Subject::PackageManager(permit);
        Self(Plan {
            command: Some(LocalCommand::new(run.program)),
            home: Home::Prepared(run.home),
            more_args: run.args,
            more_env: run.env,
            works_in: Some(run.folder),
            helpers: run.helpers,
            settings: run.settings,
            ..Plan::new(user, rules, subject, Isolation::Confined(permissions))
        })
    }

    fn of_entry(
        user: &'a UserContext,
        rules: &'a Rules,
        server: &'a ServerEntry,
        trial: Option<&'a Provenance>,
    ) -> Self {
        let subject = Subject::Addon { server, trial };
        let isolation = follow_into_worktree(user, server, rules.addon_isolation(server));
        Self(Plan {
            command: filled_command(user, server),
            home: Home::Lasting(&server.name),
            ..Plan::new(user, rules, subject, isolation)
        })
    }

    /// Gives the process a new HOME, which is deleted when the process ends.
    pub fn with_throwaway_home(self) -> Self {
        Self(Plan { home: Home::Throwaway, ..self.0 })
    }

    /// Adds arguments after the entry's own. They are passed as they are, without placeholders.
    pub fn with_args(self, more_args: Vec<OsString>) -> Self {
        Self(Plan { more_args, ..self.0 })
    }

    /// Has the keeper look at each path that the process uses, unless the config turns that off.
    pub fn with_paths_watched(self) -> Self {
        Self(Plan { default_explaining: Explaining::WatchingPaths, ..self.0 })
    }

    /// Takes away a cause of definitions that differ at every start: Python's hash seed.
    pub fn with_steady_offer(self) -> Self {
        Self(Plan { is_offer_compared: true, ..self.0 })
    }

    /// For the preview of a program that is still to be downloaded. A program of the same name on
    /// PATH is not the one that will run, so none is looked for.
    pub fn before_download(self) -> Self {
        Self(Plan { is_downloaded: false, ..self.0 })
    }

    /// The part of [`Self::check`] that a change of the rules can fail while the addon runs.
    pub fn admit(&self) -> Result<(), Error> {
        admit::admit(&self.0).map(drop)
    }

    /// Every reason for which [`Self::admit`] fails.
    pub fn refusals(&self) -> Vec<Error> {
        admit::refusals(&self.0)
    }

    /// Checks that the addon is not revoked, and that every policy lets it be installed from there.
    pub fn check_source(&self, from: &Provenance) -> Result<(), Error> {
        self.0.server().map_or(Ok(()), |server| source::check_install(&self.0, server, from))
    }

    /// `None` if the rules let a remote addon use any address.
    pub fn address_check(&self) -> Result<Option<AddressCheck>, Error> {
        self.0.server().map_or(Ok(None), |server| AddressCheck::of(&self.0, server))
    }

    /// What the patterns of these lists could mean the addon by.
    pub fn known_as(&self, lists: &[&AskList]) -> KnownAs {
        self.0.server().map(|server| known_as::find(&self.0, server, lists)).unwrap_or_default()
    }

    /// The policies' `tools.deny`, as they hold for this addon.
    pub fn denied_tools(&self) -> ToolLists {
        let lists: Vec<_> = self.0.rules.all_tool_rules().map(|(_, tools)| &tools.deny).collect();
        let mut known = self.known_as(&lists);
        if lists.iter().any(|list| list.names_an_extension()) {
            known_as::add_listed_names(&mut known, &self.0);
        }
        ToolLists::denied(self.0.rules, &known)
    }

    /// Checks that every policy allows the addon's paths, hosts, sockets and ports, and that bound
    /// secrets can stay outside.
    pub fn check_reach(&self) -> Result<(), Error> {
        admit::check_paths(&self.0)?;
        admit::check_network(&self.0)
    }

    /// What a policy's `denied_paths` take out of the grants.
    pub fn denied_within_grants(&self) -> Vec<String> {
        path_caps::denied_within_grants(&self.0)
    }

    /// Works out what the process would be given, and starts nothing.
    pub fn preview(&self) -> Result<Preview, Error> {
        preview::preview(&self.0)
    }

    /// Runs every check. Nothing but the value returned can be spawned.
    pub fn check(self) -> Result<Cleared, Error> {
        prepare::check(&self.0)
    }
}
