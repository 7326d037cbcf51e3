//! One run of a plugin's command, from its input to its end.

mod exchange;
mod outcome;

use std::borrow::Cow;
use std::ffi::OsString;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use stockade_diagnostics::text;
use stockade_manifest::plugin::{Command, Hook};
use stockade_manifest::risk;
use stockade_permissions::{Isolation, Variables};
use stockade_policy::rules::{Moment, Rules};
use stockade_redact::Redactor;
use stockade_sandbox::{Control, Report, State};
use stockade_store::{Plugin, unless_a_read_fails};

use self::exchange::{Limits, Stopwatch, exchange};
use self::outcome::masked;
pub use self::outcome::{Ending, PluginFailure, PluginOutcome};
use crate::plan::{Home, Plan, Subject};
use crate::{Error, Preview, UserContext, admit, path_caps, prepare, preview};

const MAX_SHOWN_STDERR_CHARS: usize = 4000;

#[derive(Clone, Copy)]
pub struct PluginLaunch<'a> {
    pub user: &'a UserContext,
    pub rules: &'a Rules,
    pub plugin: &'a Plugin,
}

/// Which of a plugin's commands is to run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PluginCommand {
    Hook(Hook),
    /// A tool, by its index among the manifest's tools.
    Tool(usize),
}

impl<'a> PluginLaunch<'a> {
    fn plan(&self, command: Option<&Command>) -> Plan<'a> {
        let isolation = self.rules.plugin_isolation(&self.plugin.manifest);
        let isolation = path_caps::narrow_plugin(self.user, self.rules, isolation);
        Plan {
            command: command.map(Command::to_local),
            home: Home::Users,
            works_in: Some(self.plugin.folder.clone()),
            ..Plan::new(self.user, self.rules, Subject::Plugin(self.plugin), isolation)
        }
    }

    pub fn admit(&self) -> Result<(), Error> {
        admit::admit(&self.plan(None))?;
        Ok(self.rules.check_findings(&self.plugin.manifest.findings(), Moment::Launch)?)
    }

    /// Every reason for which [`Self::admit`] fails.
    pub fn refusals(&self) -> Vec<Error> {
        let mut refusals = admit::refusals(&self.plan(None));
        let findings = self.plugin.manifest.findings();
        refusals
            .extend(self.rules.check_findings(&findings, Moment::Launch).err().map(Error::from));
        refusals
    }

    /// What the plugin may do under the rules.
    pub fn isolation(&self) -> Isolation {
        self.plan(None).isolation
    }

    /// What a policy's `denied_paths` take out of the grants.
    pub fn denied_within_grants(&self) -> Vec<String> {
        path_caps::denied_within_grants(&self.plan(None))
    }

    pub fn preview(&self) -> Result<Preview, Error> {
        let mut preview = preview::preview(&self.plan(None))?;
        preview.findings.extend(self.plugin.manifest.findings());
        risk::sort(&mut preview.findings);
        self.describe(&mut preview.enforcement);
        Ok(preview)
    }

    /// Rewrites a report that was made as for an addon, so that it is true of a plugin.
    fn describe(&self, report: &mut Report) {
        report
            .controls
            .retain(|line| !matches!(line.control, Control::Exec | Control::Environment));
        if !self.rules.confines_plugins() {
            for line in &mut report.controls {
                if matches!(line.control, Control::Filesystem | Control::Network) {
                    line.state = State::Declared;
                    line.detail = "its permissions are only declared".to_owned();
                }
            }
            report.notes.push("declared-only mode, since `plugins.confine = false`".to_owned());
        }
        let environment = match self.plugin.manifest.permissions().variables {
            Variables::All => "gets all your variables, as it asks",
            Variables::Named(_) => "scrubbed to PATH, HOME, the locale and TMPDIR",
        };
        report.add(Control::Environment, State::Enforced, environment);
        let timeout = if cfg!(target_os = "macos") {
            "each run ends, with its process group, at its `timeout_ms`"
        } else {
            "each run ends, with all that it started, at its `timeout_ms`"
        };
        report.add(Control::Timeout, State::Enforced, timeout);
    }

    /// Runs one command, and blocks until the run is over. Setting `cancelled` ends the run.
    pub fn run(&self, role: &PluginCommand, input: &[u8], cancelled: &AtomicBool) -> PluginOutcome {
        let started = Instant::now();
        let mut finished =
            self.try_run(role, input, cancelled).unwrap_or_else(|error| PluginOutcome {
                failure: Some(PluginFailure::NotStarted(error)),
                ..PluginOutcome::default()
            });
        finished.took = started.elapsed();
        finished
    }

    /// The command for a role, and the variable that tells the command its role.
    fn command_for(&self, role: &PluginCommand) -> Option<(&'a Command, (OsString, OsString))> {
        let manifest = &self.plugin.manifest;
        match role {
            PluginCommand::Hook(hook) => {
                let spec = manifest.hooks.get(hook)?;
                Some((&spec.command, ("LEAN_CTX_HOOK".into(), hook.label().into())))
            }
            PluginCommand::Tool(index) => {
                let spec = manifest.tools.get(*index)?;
                Some((&spec.command, ("LEAN_CTX_TOOL".into(), spec.name.as_str().into())))
            }
        }
    }

    fn try_run(
        &self,
        role: &PluginCommand,
        input: &[u8],
        cancelled: &AtomicBool,
    ) -> Result<PluginOutcome, Error> {
        if !unless_a_read_fails(|| self.plugin.manifest_is_unchanged())? {
            return Err(Error::ManifestChanged);
        }
        let (command, role_variable) = self.command_for(role).ok_or(Error::ManifestChanged)?;
        let folder_variable = ("LEAN_CTX_PLUGIN_DIR".into(), self.plugin.folder.clone().into());
        let plan =
            Plan { more_env: vec![folder_variable, role_variable], ..self.plan(Some(command)) };
        let (running, pipes) = prepare::check(&plan)?.spawn_piped()?;

        let max_message_size = self.rules.config.gateway.max_message_size;
        let limits = Limits {
            stopwatch: Stopwatch::start(),
            timeout_ms: command.timeout_ms,
            max_stdout_bytes: usize::try_from(max_message_size.0).unwrap_or(usize::MAX),
            cancelled,
        };
        let output = exchange(&running, pipes, input, &limits).map_err(Error::Prepare)?;

        let mut report = running.report.clone();
        self.describe(&mut report);
        let redactor = self.rules.masks_plugins().then(|| running.redactor.clone());
        // After an interruption, the command is ended when `running` is dropped.
        let ending = match output.interruption {
            Some(ending) => ending,
            None => Ending::Exited(running.wait()?),
        };
        Ok(PluginOutcome {
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            failure: failure(ending, &output.stderr, redactor.as_ref()),
            redactor,
            report: Some(report),
            took: Duration::ZERO,
        })
    }
}

/// Returns `None` if the command succeeded.
fn failure(ending: Ending, stderr: &[u8], redactor: Option<&Redactor>) -> Option<PluginFailure> {
    if matches!(ending, Ending::Exited(exit) if exit.success()) {
        return None;
    }
    let stderr = String::from_utf8_lossy(stderr);
    // Masking comes first, since shortening could cut a secret so that it is missed.
    let stderr = masked(redactor, &stderr);
    let was_masked = matches!(stderr, Cow::Owned(_));
    let stderr = text::shorten(stderr.trim(), MAX_SHOWN_STDERR_CHARS).into_owned();
    Some(PluginFailure::Ended { ending, stderr, was_masked })
}
