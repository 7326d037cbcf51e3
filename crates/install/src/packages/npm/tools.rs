//! Finds the user's npm and Node, and runs jobs with them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, program};
use stockade_permissions::Network;
use stockade_store::file;
use stockade_types::PackageSpec;

use super::config::Config;
use super::layers::{Layers, code_of};
use super::{other_runners, settings};
use crate::packages::cooldown;
use crate::packages::job::Job;
use crate::packages::request::PackageRequest;
use crate::packages::runner_context::RunnerContext;
use crate::packages::settings::Settings;
use crate::{Context, Error};

pub(super) fn read_layers(runner: &RunnerContext) -> Result<Layers, Error> {
    let find = |tool| program::on_path(&runner.user, tool).ok();
    Layers::read(runner, find("npm").as_deref(), find("node").as_deref())
}

pub(super) fn read_config(runner: &RunnerContext, spec: &PackageSpec) -> Result<Config, Error> {
    other_runners::check(runner)?;
    let scope = spec.in_registry().and_then(|package| package.name.split_once('/'));
    Config::merge(runner, &read_layers(runner)?, scope.map(|(scope, _)| scope))
}

pub(super) struct Npm<'a> {
    context: Context<'a>,
    request: &'a PackageRequest<'a>,
    /// The user, with [`Self::node`] first on PATH.
    user: UserContext,
    program: PathBuf,
    pub(super) node: PathBuf,
    is_usual_node: bool,
    config: Config,
}

impl<'a> Npm<'a> {
    pub(super) fn find(
        context: Context<'a>,
        request: &'a PackageRequest<'a>,
    ) -> Result<Self, Error> {
        Ok(Self {
            context,
            request,
            user: request.runner.user.clone(),
            node: request.find_tool("node")?,
            program: request.find_tool("npm")?,
            is_usual_node: true,
            config: read_config(request.runner, request.spec)?,
        })
    }

    /// Runs later jobs on this Node, and with its own npm if it has one.
    pub(super) fn switch_to(&mut self, node: PathBuf) -> Result<(), Error> {
        if node != self.node {
            self.user =
                self.user.searching_first(&Vec::from_iter(node.parent().map(Path::to_owned)));
            self.program = program::on_path(&self.user, "npm")?;
            self.node = node;
            self.is_usual_node = false;
        }
        Ok(())
    }

    pub(super) fn has_cooldown(&self) -> Result<bool, Error> {
        Ok(settings::newest_allowed(&self.config, self.request.runner)?.is_some())
    }

    /// Whether a setting decides which optional packages are installed.
    pub(super) fn chooses_platform(&self) -> bool {
        ["omit", "omit[]", "optional", "os", "cpu"].iter().any(|key| self.config.get(key).is_some())
    }

    /// Runs npm with the user's registries and logins, and without any package's code.
    pub(super) fn download(
        &self,
        folder: &Path,
        step: &str,
        args: &[impl AsRef<OsStr>],
    ) -> Result<String, Error> {
        let mut settings = settings::for_downloads(&self.config, self.request.runner)?;
        // As variables, these also reach the nested npm that would prepare a git dependency.
        settings.set_variable("npm_config_ignore_scripts", "true");
        settings.set_variable("npm_config_git", "/bin/false");
        let usual_hint = "check the package's name and version, and your npm registry settings";
        let hint = if self.has_cooldown()? { cooldown::HINT } else { usual_hint };
        self.run(folder, settings, hint, step, args)
    }

    /// Like [`Self::download`], for an install of which only npm's record is wanted.
    pub(super) fn resolve(&self, folder: &Path, step: &str, args: &[&str]) -> Result<(), Error> {
        let (command, rest) = args.split_at(1);
        let record_only = [command, &["--package-lock-only"], rest].concat();
        let result = match self.download(folder, step, &record_only) {
            // With that flag, npm 12 takes a package that bundles others for one from an address.
            Err(Error::JobFailed { output, .. }) if output.contains("EALLOWREMOTE") => {
                self.download(folder, step, args)
            }
            result => result,
        };
        result.map(drop)
    }

    /// Runs npm with packages' scripts, and without the user's registries and logins.
    pub(super) fn run_scripts(
        &self,
        folder: &Path,
        step: &str,
        args: &[impl AsRef<OsStr>],
    ) -> Result<String, Error> {
        let real_node = file::resolve(&self.node);
        let needs_headers = !self.is_usual_node || self.config.get("nodedir").is_none();
        let prefix = real_node.ancestors().nth(2).filter(|_| needs_headers);
        let mut settings = settings::for_scripts(&self.config, self.request.runner, prefix);
        // npm 12 runs only the scripts that it is told to, and reports success for the rest.
        settings.set_variable("npm_config_dangerously_allow_all_scripts", "true");
        self.run(folder, settings, "a package's own script failed", step, args)
    }

    fn run(
        &self,
        folder: &Path,
        mut settings: Settings,
        hint: &'static str,
        step: &str,
        args: &[impl AsRef<OsStr>],
    ) -> Result<String, Error> {
        settings.readable.extend(code_of(&self.program));
        settings.set_variable("npm_config_globalconfig", "~/none");
        settings.set_variable("npm_config_update_notifier", "false");
        settings.set_variable("npm_config_audit", "false");
        settings.set_variable("npm_config_fund", "false");
        let job = Job {
            context: Context { user: &self.user, ..self.context },
            permit: self.request.permit,
            folder,
            runtime: &self.node,
            settings: &settings,
            network: &Network::Any,
            hint,
        };
        job.run(step, &self.program, args)
    }
}
