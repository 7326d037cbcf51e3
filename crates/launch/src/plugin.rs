//! One run of a plugin's command, from its input to its end.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use stockade_diagnostics::{explain, text};
use stockade_manifest::plugin::{Command, Hook};
use stockade_manifest::risk;
use stockade_permissions::Variables;
use stockade_policy::rules::{Moment, Rules};
use stockade_redact::Redactor;
use stockade_sandbox::{Control, Exit, Report, State};
use stockade_store::Plugin;

use crate::plan::{Home, Plan, Subject};
use crate::{Error, Pipes, Preview, UserContext, admit, prepare, preview};

/// How often a run looks whether it was called off.
const LOOK_EVERY: Duration = Duration::from_millis(50);
const KEPT_ERROR_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub struct PluginLaunch<'a> {
    pub user: &'a UserContext,
    pub rules: &'a Rules,
    pub plugin: &'a Plugin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    Hook(Hook),
    /// By its place among the manifest's tools.
    Tool(usize),
}

/// One run that is over.
#[derive(Debug, Default)]
pub struct Finished {
    /// What the command printed, which is not masked yet.
    pub stdout: String,
    /// Knows the secrets that the run was given. `None` if the rules turn masking off.
    pub redactor: Option<Redactor>,
    pub failure: Option<PluginFailure>,
    /// `None` if the command never started.
    pub report: Option<Report>,
    pub took: Duration,
}

impl Finished {
    pub fn masked_stdout(&self) -> Cow<'_, str> {
        masked(self.redactor.as_ref(), &self.stdout)
    }
}

/// Why a run did not succeed. Messages put the plugin's name before it.
#[derive(Debug, thiserror::Error)]
pub enum PluginFailure {
    #[error("could not start: {}", explain(.0))]
    NotStarted(Error),
    #[error("was changed, removed or revoked during the call")]
    Withdrawn,
    /// `stderr` is masked and shortened.
    #[error("{ending}{}{stderr}", if stderr.is_empty() { "" } else { ": " })]
    Ended { ending: Ending, stderr: String },
}

#[derive(Debug, Clone, Copy, thiserror::Error)]
pub enum Ending {
    #[error("ended with {0}")]
    Exited(Exit),
    #[error("timed out after {timeout_ms} ms (`timeout_ms`)")]
    TimedOut { timeout_ms: u64 },
    #[error("wrote more than the limit of {limit} bytes (`gateway.max_message_size`)")]
    TooMuchOutput { limit: usize },
    #[error("was called off")]
    Cancelled,
}

/// Why Stockade stopped waiting for a run.
enum Cut {
    TimedOut,
    TooMuchOutput,
    CalledOff,
}

impl<'a> PluginLaunch<'a> {
    fn plan(&self, command: Option<&Command>) -> Plan<'a> {
        let isolation = self.rules.plugin_isolation(&self.plugin.manifest);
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

    pub fn preview(&self) -> Result<Preview, Error> {
        let mut preview = preview::preview(&self.plan(None))?;
        preview.findings.extend(self.plugin.manifest.findings());
        risk::sort(&mut preview.findings);
        self.describe(&mut preview.enforcement);
        Ok(preview)
    }

    /// Puts a report in a plugin's terms.
    fn describe(&self, report: &mut Report) {
        report
            .controls
            .retain(|line| !matches!(line.control, Control::Exec | Control::Environment));
        if !self.rules.confines_plugins() {
            for line in report
                .controls
                .iter_mut()
                .filter(|l| matches!(l.control, Control::Filesystem | Control::Network))
            {
                (line.state, line.detail) =
                    (State::Declared, "its permissions are only declared".to_owned());
            }
            report.notes.push("declared-only mode, since `plugins.confine = false`".to_owned());
        }
        match self.plugin.manifest.permissions().variables == Variables::All {
            true => report.add(
                Control::Environment,
                State::Enforced,
                "gets all your variables, as it asks",
            ),
            false => report.add(
                Control::Environment,
                State::Enforced,
                "scrubbed to PATH, HOME, the locale and TMPDIR",
            ),
        }
        let timeout = match cfg!(target_os = "macos") {
            true => "each run ends, with its process group, at its `timeout_ms`",
            false => "each run ends, with all that it started, at its `timeout_ms`",
        };
        report.add(Control::Timeout, State::Enforced, timeout);
    }

    /// Blocks until the run is over. Setting `called_off` ends it.
    pub fn run(&self, role: &Role, input: &[u8], called_off: &AtomicBool) -> Finished {
        let started = Instant::now();
        let finished = self.try_run(role, input, called_off).unwrap_or_else(|error| Finished {
            failure: Some(PluginFailure::NotStarted(error)),
            ..Finished::default()
        });
        Finished { took: started.elapsed(), ..finished }
    }

    /// The command for a role, and the variable that tells the command its role.
    fn command_for(&self, role: &Role) -> Option<(&'a Command, (OsString, OsString))> {
        let manifest = &self.plugin.manifest;
        match role {
            Role::Hook(hook) => {
                let spec = manifest.hooks.get(hook)?;
                Some((&spec.command, ("LEAN_CTX_HOOK".into(), hook.label().into())))
            }
            Role::Tool(index) => {
                let spec = manifest.tools.get(*index)?;
                Some((&spec.command, ("LEAN_CTX_TOOL".into(), spec.name.as_str().into())))
            }
        }
    }

    fn try_run(
        &self,
        role: &Role,
        input: &[u8],
        called_off: &AtomicBool,
    ) -> Result<Finished, Error> {
        if !self.plugin.manifest_is_unchanged() {
            return Err(Error::ManifestChanged);
        }
        let (command, role_variable) = self.command_for(role).ok_or(Error::ManifestChanged)?;
        let folder_variable = ("LEAN_CTX_PLUGIN_DIR".into(), self.plugin.folder.clone().into());
        let plan =
            Plan { more_env: vec![folder_variable, role_variable], ..self.plan(Some(command)) };
        let (running, pipes) = prepare::check(&plan)?.spawn_piped()?;

        let limit =
            usize::try_from(self.rules.config.gateway.max_message_size.0).unwrap_or(usize::MAX);
        let deadline = Instant::now() + Duration::from_millis(command.timeout_ms);
        let mut output = [Vec::new(), Vec::new()];
        let mut cut = exchange(pipes, input, &mut output, limit, deadline, called_off)
            .map_err(Error::Prepare)?;
        // The command may have closed its output and carried on.
        while cut.is_none() && !running.process.has_ended_within(LOOK_EVERY.as_millis() as u16) {
            cut = is_over(deadline, called_off);
        }

        let mut report = running.report.clone();
        self.describe(&mut report);
        let redactor = self.rules.masks_plugins().then(|| running.redactor.clone());
        let ending = match cut {
            None => Ending::Exited(running.wait()?),
            Some(Cut::TimedOut) => Ending::TimedOut { timeout_ms: command.timeout_ms },
            Some(Cut::TooMuchOutput) => Ending::TooMuchOutput { limit },
            Some(Cut::CalledOff) => Ending::Cancelled,
        };
        let [stdout, stderr] = output.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let failure = match ending {
            Ending::Exited(exit) if exit.success() => None,
            _ => {
                // Masking comes first, since shortening could cut a secret so that it is missed.
                let stderr = masked(redactor.as_ref(), &stderr);
                let stderr = text::shorten(stderr.trim(), 4000).into_owned();
                Some(PluginFailure::Ended { ending, stderr })
            }
        };
        Ok(Finished { stdout, redactor, failure, report: Some(report), took: Duration::ZERO })
    }
}

fn masked<'t>(redactor: Option<&Redactor>, text: &'t str) -> Cow<'t, str> {
    match redactor {
        Some(redactor) => redactor.text(text),
        None => text.into(),
    }
}

fn is_over(deadline: Instant, called_off: &AtomicBool) -> Option<Cut> {
    let timed_out = (Instant::now() >= deadline).then_some(Cut::TimedOut);
    timed_out.or(called_off.load(Ordering::Relaxed).then_some(Cut::CalledOff))
}

/// Writes and reads at once, so that neither side can wait on the other. Returns when both
/// outputs have closed, or with the reason for giving up.
fn exchange(
    Pipes { stdin, stdout, stderr }: Pipes,
    mut input: &[u8],
    output: &mut [Vec<u8>; 2],
    limit: usize,
    deadline: Instant,
    called_off: &AtomicBool,
) -> io::Result<Option<Cut>> {
    for pipe in [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()] {
        rustix::io::ioctl_fionbio(pipe, true)?;
    }
    let (mut stdin, mut readers, mut chunk) =
        (Some(stdin), [Some(stdout), Some(stderr)], vec![0; 64 * 1024]);
    let would_block =
        |error: &io::Error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted);
    loop {
        match stdin.as_mut().map(|stdin| stdin.write(input)) {
            Some(Ok(written)) if written < input.len() => input = &input[written..],
            Some(Err(error)) if would_block(&error) => {}
            // All written, or it has closed its input, which it is free to do.
            _ => stdin = None,
        }
        for (reader, output) in readers.iter_mut().zip(output.iter_mut()) {
            match reader.as_mut().map(|reader| reader.read(&mut chunk)) {
                Some(Ok(length @ 1..)) => output.extend(&chunk[..length]),
                Some(Err(error)) if would_block(&error) => {}
                _ => *reader = None,
            }
        }
        output[1].truncate(KEPT_ERROR_BYTES);
        if output[0].len() > limit {
            output[0] = Vec::new();
            return Ok(Some(Cut::TooMuchOutput));
        }
        if readers.iter().all(Option::is_none) {
            return Ok(None);
        }
        if let Some(cut) = is_over(deadline, called_off) {
            return Ok(Some(cut));
        }
        let readable = readers.iter().flatten().map(|reader| PollFd::new(reader, PollFlags::IN));
        let mut awaited: Vec<_> =
            readable.chain(stdin.iter().map(|stdin| PollFd::new(stdin, PollFlags::OUT))).collect();
        let wait = deadline.saturating_duration_since(Instant::now()).min(LOOK_EVERY);
        let _ =
            poll(&mut awaited, Some(&Timespec { tv_sec: 0, tv_nsec: wait.subsec_nanos().into() }));
    }
}
