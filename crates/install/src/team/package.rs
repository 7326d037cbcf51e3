//! The keys of a team's addon that decide how its package is installed.

use serde::Serialize;
use stockade_document::{Problem, Table};
use stockade_launch::UserContext;
use stockade_manifest::runner::{PackageOptions, Runner, is_setting_flag};
use stockade_policy::server::ServerEntry;

use crate::{Error, Lockfile, packages};

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub(super) struct TeamPackage {
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) with: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    python: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    ignore_engines: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) allow_scripts: bool,
    /// The runner that `runner_flags` are for.
    #[serde(skip_serializing_if = "Option::is_none")]
    runner: Option<Runner>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) runner_flags: Vec<String>,
    /// Where the exporter got the package. It sets nothing, and only keeps a colleague who lacks
    /// that registry from installing the public package.
    #[serde(skip_serializing_if = "Option::is_none")]
    private_registry: Option<String>,
}

impl TeamPackage {
    pub(super) fn of(
        user: &UserContext,
        server: &ServerEntry,
        options: &PackageOptions,
    ) -> Result<Self, Error> {
        let resolution = Lockfile::of(user, server)?.unwrap_or_default().resolution;
        let needs_runner = !options.flags.is_empty() || options.runner == Some(Runner::PipxRun);
        Ok(Self {
            commit: resolution.commit,
            with: options.with.clone(),
            // A path is this machine's, so its version stands for it.
            python: if options.has_python_path() {
                packages::python_of(user, server)?
            } else {
                options.python.clone()
            },
            ignore_engines: options.ignore_engines,
            allow_scripts: resolution.allowed_scripts,
            runner: options.runner.filter(|_| needs_runner),
            runner_flags: options.flags.clone(),
            private_registry: resolution.registry,
        })
    }

    /// Adds the options that came from the addon's manifest, for a table that does without that.
    pub(super) fn spell_out(
        &mut self,
        user: &UserContext,
        server: &ServerEntry,
    ) -> Result<(), Error> {
        let resolution = Lockfile::of(user, server)?.unwrap_or_default().resolution;
        self.with = resolution.with;
        self.python =
            self.python.take().or(resolution.python.filter(|python| !python.contains('/')));
        Ok(())
    }

    pub(super) fn read(table: &mut Table<'_>) -> Result<Self, Problem> {
        let runner = table.optional("runner")?;
        let check_flags = |flags: &Vec<String>| {
            if flags.iter().all(|flag| runner.is_some_and(|runner| is_setting_flag(runner, flag))) {
                return Ok(());
            }
            Err(Problem::new("one is not a setting of the `runner`")
                .with_hint("write each like `--registry=URL`"))
        };
        let check_python = |python: &String| {
            if python.contains('/') {
                return Err(Problem::new("a team's file cannot choose a program")
                    .with_hint("name a version, such as \"3.12\""));
            }
            Ok(())
        };
        Ok(Self {
            commit: table.optional("commit")?,
            with: table.or_default("with")?,
            python: table.checked("python", check_python)?,
            ignore_engines: table.or_default("ignore_engines")?,
            allow_scripts: table.or_default("allow_scripts")?,
            runner,
            runner_flags: table.checked("runner_flags", check_flags)?.unwrap_or_default(),
            private_registry: table.optional("private_registry")?,
        })
    }

    pub(super) fn options(&self, user: &UserContext) -> PackageOptions {
        let Self {
            commit,
            with,
            python,
            ignore_engines,
            runner,
            runner_flags,
            private_registry,
            ..
        } = self.clone();
        PackageOptions {
            with,
            python,
            ignore_engines,
            commit,
            runner,
            flags: runner_flags,
            folder: Some(user.directory.clone()),
            is_users_own: false,
            tool_folders: Vec::new(),
            private_registry,
        }
    }
}
