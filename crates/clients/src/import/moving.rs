//! What one server becomes: its source, its grants, and what comes along.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use stockade_diagnostics::text;
use stockade_install::{Candidate, Context, Download, Request, Source};
use stockade_launch::UserContext;
use stockade_manifest::addon::Manifest;
use stockade_manifest::registry::Registry;
use stockade_manifest::runner::Invocation;
use stockade_manifest::transport::Transport;
use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Capabilities, Grants, Permissions, denial};
use stockade_store::{Additions, file};
use stockade_types::AddonName;
use stockade_types::package::Package;
use stockade_types::template::{self, WORKSPACE};
use zeroize::Zeroizing;

use super::access::Survey;
use super::belongings::{self, Belonging};
use super::recipe::{self, Recipe};
use crate::{Client, Error, Found};

/// One addon, and every entry that it stands for.
pub struct Move {
    pub addon: String,
    pub found: Vec<Found>,
    /// Equal for equal servers. It covers their secrets, and so is private.
    pub identity: String,
    /// Whether an earlier import installed it.
    pub is_installed: bool,
    pub source: Source,
    /// `None` for a remote server.
    pub capabilities: Option<Capabilities>,
    pub is_guess: bool,
    pub notes: Vec<String>,
    pub(super) recipe: Recipe,
    pub(super) belongings: Vec<(String, Belonging)>,
}

fn listed<'r>(registry: &'r Registry, package: &Package) -> Option<&'r Manifest> {
    registry.entries().find(|entry| {
        let own = entry
            .mcp
            .as_ref()
            .and_then(Transport::command)
            .and_then(|command| Invocation::parse(&command.words().collect::<Vec<_>>()));
        entry.capabilities.is_some()
            && own.is_some_and(|own| own.package.at(None) == package.at(None))
    })
}

impl Move {
    fn project(&self) -> Option<&PathBuf> {
        self.found.first()?.project.as_ref()
    }

    pub(super) fn work_out(&mut self, user: &UserContext, registry: &Registry) {
        let (project, name) = (self.project().cloned(), self.found[0].name.clone());
        let (recipe, project) = (&mut self.recipe, project.as_deref());
        let in_project =
            |stored: &String| Some(project?.join(user.expand_home(template::display(stored))));
        let cwd = recipe.cwd.as_ref().filter(|cwd| !template::uses_workspace(cwd));
        let cwd = cwd.map(|cwd| {
            file::resolve(&in_project(cwd).unwrap_or_else(|| user.expand_path(cwd, Path::new("/"))))
        });
        let base = cwd.as_deref().or(project);

        let invocation = recipe.invocation();
        let known = invocation.as_ref().and_then(|run| listed(registry, &run.package));
        self.source = match &invocation {
            Some(Invocation { package, .. }) => {
                self.belongings.extend(belongings::memory(user, project, package, recipe));
                Source::Package(belongings::version_in_use(user, project, package))
            }
            None => {
                let command = template::display(&recipe.words[0]);
                let from_base =
                    base.filter(|_| command.contains('/') && !command.starts_with(['~', '{']));
                Source::Command(
                    from_base
                        .map_or(command.clone(), |base| base.join(&command).display().to_string()),
                )
            }
        };
        let has_workspace =
            self.found.iter().all(|found| found.file.client != Client::ClaudeDesktop);
        let workspace = project
            .map(|folder| template::literal(&folder.to_string_lossy()))
            .or(has_workspace.then(|| WORKSPACE.to_owned()));
        let words = invocation.map_or_else(|| recipe.words.clone(), |run| run.args);
        let access =
            Survey { user, base, workspace: workspace.clone() }.access(recipe, &words, known);
        if let Some(cwd) = &cwd {
            recipe.cwd = Some(template::literal(&cwd.to_string_lossy()));
        } else if access.is_relative && recipe.cwd.is_none() {
            recipe.cwd = workspace;
        }

        if belongings::mentions(&name, recipe, &["git"]) {
            self.belongings.extend(belongings::git_identity(user));
        }
        self.notes.extend(self.belongings.iter().map(|(_, belonging)| match belonging {
            Belonging::Copy(from) => {
                format!("gets a copy of {}, and uses that from now on", user.abbreviate(from))
            }
            _ => "gets your name and address for git".to_owned(),
        }));
        let mut wanted = access.guarded;
        for folder in belongings::credential_folders(user, &name, recipe) {
            let real = file::resolve(&user.home.join(folder));
            self.belongings.push((folder.to_owned(), Belonging::Link(real.clone())));
            wanted.push(real);
        }
        wanted.dedup();
        for path in wanted {
            let read = Grants {
                read: vec![template::literal(&user.abbreviate(&path))],
                ..Grants::default()
            };
            let line = denial::command(Some(&self.addon), &read);
            self.notes.push(format!(
                "probably needs {}, which is guarded and not granted: {line}",
                user.abbreviate(&path)
            ));
        }
        (self.capabilities, self.is_guess) = (Some(access.capabilities), known.is_none());
    }

    /// What it is, with no secret in it.
    pub fn summary(&self, user: &UserContext) -> String {
        match &self.source {
            Source::Package(package) => package.to_string(),
            Source::Url(url) => url.to_string(),
            _ => {
                let words = Vec::from_iter(
                    self.recipe
                        .words
                        .iter()
                        .map(|word| user.abbreviate(template::display(word).as_ref())),
                );
                text::command_line(words.iter().map(String::as_str))
            }
        }
    }

    pub fn secret_names(&self) -> Vec<&str> {
        self.recipe.secrets.keys().map(String::as_str).collect()
    }

    /// The values that are to be stored as the addon's own.
    pub fn secrets(&self) -> Vec<(String, Zeroizing<String>)> {
        self.recipe
            .secrets
            .iter()
            .filter_map(|(name, value)| Some((name.clone(), value.clone()?)))
            .collect()
    }

    /// The surroundings that its client would start it in.
    pub fn surroundings(&self, user: &UserContext) -> UserContext {
        let mut user = user.clone();
        user.directory = self.project().cloned().unwrap_or(user.directory);
        user.env.extend(
            self.recipe
                .passed
                .iter()
                .filter_map(|(name, value)| Some((name.into(), value.clone()?.into()))),
        );
        user.pending_secrets = self.secrets();
        user
    }

    /// `context` has its [`Self::surroundings`].
    pub fn candidate(&self, context: Context<'_>) -> Result<Candidate, stockade_install::Error> {
        let (recipe, invocation) = (&self.recipe, self.recipe.invocation());
        let stored_args =
            invocation.as_ref().map_or(recipe.words.get(1..).unwrap_or_default(), |run| &run.args);
        let additions = Additions {
            grants: Grants {
                secrets: recipe.secrets.keys().map(|name| SecretGrant::plain(name)).collect(),
                ..Grants::default()
            },
            env: recipe.env.clone().into_iter().collect(),
            args: stored_args.iter().map(|stored| template::display(stored)).collect(),
            bin: invocation.as_ref().and_then(|run| run.bin.clone()),
            headers: recipe.headers.clone().into_iter().collect(),
            ..Additions::default()
        };
        let request = Request {
            name: Some(self.addon.clone()),
            additions,
            capabilities: self.capabilities.clone(),
        };
        let mut candidate = Candidate::draft(context.user, self.source.load(context)?, request)?;
        if let Some(Download::Package { python, .. }) = &mut candidate.download {
            *python = invocation.as_ref().and_then(|run| run.python.clone());
        }
        let server = &mut candidate.server;
        if let Some(command) = server.transport.command_mut() {
            command.args = stored_args.to_vec();
            command.cwd.clone_from(&recipe.cwd);
        }
        server.workspaces =
            self.project().map(|folder| vec![template::literal(&folder.to_string_lossy())]);
        // The client's own limit still applies, so the gateway's must not be the shorter.
        let (timeouts, gateway) = (&mut server.timeouts, &context.rules.config.gateway);
        let longest = |keys: &[(&str, f64)], usual: u64| {
            let seconds = self.found.iter().flat_map(|found| {
                keys.iter().filter_map(|(key, unit)| Some(found.entry[key].as_f64()? * unit))
            });
            seconds
                .map(|seconds| seconds.min(86_400.0) as u64)
                .max()
                .filter(|seconds| *seconds > usual)
        };
        timeouts.start_timeout_secs = longest(
            &[("startup_timeout_sec", 1.0), ("startup_timeout_ms", 0.001)],
            gateway.start_timeout_secs,
        );
        timeouts.call_timeout_secs =
            longest(&[("tool_timeout_sec", 1.0), ("timeout", 0.001)], gateway.call_timeout_secs);
        Ok(candidate)
    }

    /// Fills its private HOME.
    pub fn bring_belongings(&self, user: &UserContext, addon: &AddonName) -> Result<(), Error> {
        let home = user.store.addon_home(addon);
        Ok(self
            .belongings
            .iter()
            .try_for_each(|(name, belonging)| belonging.put_at(&home.join(name)))?)
    }

    /// The variables that this entry goes on setting, as it writes them.
    pub(crate) fn passed_by(&self, found: &Found) -> Map<String, Value> {
        let mut variables = recipe::variables_of(&found.entry);
        variables.retain(|name, _| self.recipe.passed.contains_key(name));
        variables
    }

    pub(crate) fn needs_workspace(&self) -> bool {
        let Permissions { read, write, .. } =
            self.capabilities.as_ref().map(Capabilities::permissions).unwrap_or_default();
        let Recipe { words, cwd, env, .. } = &self.recipe;
        let mut texts = words.iter().chain(cwd).chain(env.values()).chain(&read).chain(&write);
        self.project().is_some() || texts.any(|text| template::uses_workspace(text))
    }
}
