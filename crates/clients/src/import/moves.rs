//! One server that an import turns into an addon.

use std::path::Path;

use serde_json::{Map, Value};
use stockade_diagnostics::text;
use stockade_install::{Candidate, Context, Download, Request, Source};
use stockade_launch::UserContext;
use stockade_manifest::registry::Registry;
use stockade_manifest::timeouts::Timeouts;
use stockade_permissions::Capabilities;
use stockade_permissions::secret::SecretGrant;
use stockade_policy::config::Config;
use stockade_store::Additions;
use stockade_types::{AddonName, Sha256Hash, template};
use zeroize::Zeroizing;

use super::home_files::HomeFile;
use super::local::LocalPlanner;
use super::recipe::{LocalRecipe, Recipe, Target};
use crate::{ClientEntry, Error, entry};

/// The keys of clients' timeouts, each with the length of its unit in seconds.
type TimeoutKeys = [(&'static str, f64); 2];
const START_TIMEOUT_KEYS: TimeoutKeys =
    [("startup_timeout_sec", 1.0), ("startup_timeout_ms", 0.001)];
const CALL_TIMEOUT_KEYS: TimeoutKeys = [("tool_timeout_sec", 1.0), ("timeout", 0.001)];
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

/// The entries that have the same identity, and so are the same server.
pub(super) struct Group {
    pub(super) addon: AddonName,
    /// There is at least one entry. All the entries belong to the same project, or to none.
    pub(super) entries: Vec<ClientEntry>,
    pub(super) recipe: Recipe,
    pub(super) identity: Sha256Hash,
    pub(super) is_installed: bool,
}

/// One addon, and every entry that the addon replaces.
pub struct Move {
    pub addon: AddonName,
    pub entries: Vec<ClientEntry>,
    /// A hash that is equal for equal servers. The hash covers their secrets, so it is never shown.
    pub identity: Sha256Hash,
    /// Whether an earlier import installed the addon.
    pub is_installed: bool,
    pub source: Source,
    /// `None` for a remote server.
    pub capabilities: Option<Capabilities>,
    /// Whether the capabilities are guessed, because Stockade's registry does not list the server.
    pub is_guess: bool,
    /// What the user should know before approving. Each note is shown below the server's name.
    pub notes: Vec<String>,
    recipe: Recipe,
    home_files: Vec<HomeFile>,
}

impl Move {
    pub(super) fn plan(
        user: &UserContext,
        config: &Config,
        registry: &Registry,
        group: Group,
    ) -> Self {
        let Group { addon, entries, mut recipe, identity, is_installed } = group;
        let mut capabilities = None;
        let mut is_guess = false;
        let mut notes = Vec::new();
        let mut home_files = Vec::new();
        let source = match &mut recipe.target {
            Target::Remote(remote) => Source::Url(remote.url.clone()),
            Target::Local(local) => {
                let planner = LocalPlanner { user, registry, addon: &addon, entries: &entries };
                let planned = planner.plan(local, &recipe.secrets);
                // An installed addon keeps its grants, which the user may have changed since.
                if is_installed
                    && let Some(installed) = config.servers().find(|server| server.name == addon)
                {
                    capabilities = installed.capabilities.clone();
                } else {
                    capabilities = Some(planned.capabilities);
                    is_guess = planned.is_guess;
                    notes = planned.notes;
                }
                home_files = planned.home_files;
                planned.source
            }
        };
        Self {
            addon,
            entries,
            identity,
            is_installed,
            source,
            capabilities,
            is_guess,
            notes,
            recipe,
            home_files,
        }
    }

    /// Describes the server by its package, its address or its command line, without any secret.
    pub fn summary(&self, user: &UserContext) -> String {
        if let Source::Package(package) = &self.source {
            return package.to_string();
        }
        match &self.recipe.target {
            Target::Remote(remote) => remote.url.to_string(),
            Target::Local(local) => {
                let abbreviate = |word: &String| user.abbreviate(template::display(word).as_ref());
                let words: Vec<_> = local.words.iter().map(abbreviate).collect();
                text::command_line(words.iter().map(String::as_str))
            }
        }
    }

    /// Lists every secret that the addon is granted.
    pub fn secret_names(&self) -> Vec<&str> {
        self.recipe.secrets.keys().map(String::as_str).collect()
    }

    /// Lists the names and values that have to be stored as the addon's own secrets.
    pub fn secrets(&self) -> Vec<(String, Zeroizing<String>)> {
        let secrets = self.recipe.secrets.iter();
        secrets.filter_map(|(name, value)| Some((name.clone(), value.clone()?))).collect()
    }

    /// Returns `user` with the folder, the variables and the secrets that the server would get from
    /// its client.
    pub fn user_context(&self, user: &UserContext) -> UserContext {
        let mut user = user.clone();
        if let Some(project) = self.project() {
            user.directory = project.to_owned();
        }
        if let Some(local) = self.recipe.local() {
            for (name, value) in &local.client_variables {
                if let Some(value) = value {
                    user.env.insert(name.into(), value.into());
                }
            }
        }
        user.pending_secrets = self.secrets();
        user
    }

    /// Drafts the addon. The user in `context` must come from [`Self::user_context`].
    pub fn candidate(&self, context: Context<'_>) -> Result<Candidate, stockade_install::Error> {
        let request = Request {
            name: Some(self.addon.to_string()),
            additions: self.additions(),
            capabilities: self.capabilities.clone(),
        };
        let mut candidate = Candidate::draft(context.user, self.source.load(context)?, request)?;
        if let Some(local) = self.recipe.local() {
            apply_local_recipe(&mut candidate, local);
        }
        let project = self.project().map(|folder| template::literal(&folder.to_string_lossy()));
        candidate.server.workspaces = project.map(|folder| vec![folder]);
        self.apply_timeouts(&mut candidate.server.timeouts, &context.rules.config);
        Ok(candidate)
    }

    /// Puts the files that the server needs in the addon's private HOME.
    pub fn fill_home(&self, user: &UserContext) -> Result<(), Error> {
        let home = user.store.addon_home(&self.addon);
        for file in &self.home_files {
            file.create_in(&home)?;
        }
        Ok(())
    }

    /// Returns the variables that an entry goes on setting after the import, as the entry has them.
    pub(crate) fn variables_left_in(&self, entry: &ClientEntry) -> Map<String, Value> {
        let Some(local) = self.recipe.local() else { return Map::new() };
        let mut variables = entry::variables(&entry.value);
        variables.retain(|name, _| local.client_variables.contains_key(name));
        variables
    }

    /// Whether the gateway has to be told the workspace in order to start the addon.
    pub(crate) fn needs_workspace(&self) -> bool {
        let is_in_command = self.recipe.local().is_some_and(|local| {
            let mut texts = local.words.iter().chain(&local.cwd).chain(local.env.values());
            texts.any(|text| template::uses_workspace(text))
        });
        let permissions = self.capabilities.as_ref().map(Capabilities::permissions);
        let is_in_grants = permissions.is_some_and(|permissions| permissions.uses_workspace());
        self.project().is_some() || is_in_command || is_in_grants
    }

    fn project(&self) -> Option<&Path> {
        self.entries.first()?.project.as_deref()
    }

    /// Returns what the user would have typed after `addon add SOURCE`.
    fn additions(&self) -> Additions {
        let mut additions = Additions::default();
        additions.grants.secrets =
            self.secret_names().into_iter().map(SecretGrant::plain).collect();
        match &self.recipe.target {
            Target::Local(local) => {
                additions.env = local.env.clone().into_iter().collect();
                additions.args = local.args().iter().map(|word| template::display(word)).collect();
                additions.bin = local.invocation().and_then(|invocation| invocation.bin);
            }
            Target::Remote(remote) => {
                additions.headers = remote.headers.clone().into_iter().collect();
            }
        }
        additions
    }

    /// Sets a timeout only where a client waits longer than the gateway would. The client's own
    /// timeout still applies, so the gateway's timeout must not be the shorter one.
    fn apply_timeouts(&self, timeouts: &mut Timeouts, config: &Config) {
        let start = self.longest_timeout(START_TIMEOUT_KEYS);
        let call = self.longest_timeout(CALL_TIMEOUT_KEYS);
        let gateway = &config.gateway;
        timeouts.start_timeout_secs = start.filter(|seconds| *seconds > gateway.start_timeout_secs);
        timeouts.call_timeout_secs = call.filter(|seconds| *seconds > gateway.call_timeout_secs);
    }

    /// Returns the longest timeout that any of the entries sets under the keys, in seconds.
    fn longest_timeout(&self, keys: TimeoutKeys) -> Option<u64> {
        let mut timeouts = Vec::new();
        for entry in &self.entries {
            for (key, unit) in keys {
                if let Some(amount) = entry.value[key].as_f64() {
                    timeouts.push((amount * unit).min(MAX_TIMEOUT_SECONDS) as u64);
                }
            }
        }
        timeouts.into_iter().max()
    }
}

/// Sets what a [`Request`] cannot express.
fn apply_local_recipe(candidate: &mut Candidate, recipe: &LocalRecipe) {
    if let Some(Download::Package { python, .. }) = &mut candidate.download {
        *python = recipe.invocation().and_then(|invocation| invocation.python);
    }
    if let Some(command) = candidate.server.transport.command_mut() {
        // A request's arguments have no way to escape a literal `{workspace}`.
        command.args = recipe.args();
        command.cwd.clone_from(&recipe.cwd);
    }
}
