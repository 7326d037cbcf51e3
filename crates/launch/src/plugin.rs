//! One run of a plugin's command, from its input to its end.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use stockade_policy::plugin::{Command, Hook, Permission};
use stockade_policy::redact::Redactor;
use stockade_policy::rules::Rules;
use stockade_policy::server::Server;
use stockade_policy::{explain, risk, text};
use stockade_sandbox::{Control, Exit, Report, State};
use stockade_store::Plugin;

use crate::launch::Kind;
use crate::{Error, Home, Host, Launch, Pipes, Preview, Standing};

/// How often a run looks whether it was called off.
const LOOK_EVERY: Duration = Duration::from_millis(50);
const KEPT_ERROR_BYTES: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub struct PluginLaunch<'a> {
    pub host: &'a Host,
    pub rules: &'a Rules,
    pub plugin: &'a Plugin,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Role {
    Hook(Hook),
    /// By its place among the manifest's tools.
    Tool(usize),
}

#[derive(Debug, Default)]
pub struct Finished {
    pub stdout: String,
    /// Why it did not succeed, with what it wrote to standard error. Both are redacted.
    pub failure: Option<String>,
    pub was_redacted: bool,
    /// `None` if it never started.
    pub report: Option<Report>,
    pub took: Duration,
}

enum Cut {
    TimedOut,
    TooMuchOutput,
    CalledOff,
}

impl PluginLaunch<'_> {
    fn with<T>(&self, command: Option<&Command>, work: impl FnOnce(Launch<'_>) -> T) -> T {
        let manifest = &self.plugin.manifest;
        let server: Server = manifest.as_server(command, self.rules.confines_plugins());
        work(Launch {
            kind: Kind::Plugin { passes_environment: manifest.may(Permission::EnvPassthrough) },
            standing: Standing::Vetted(manifest.provenance().into()),
            home: Home::Users,
            works_in: Some(self.plugin.folder.clone()),
            ..Launch::new(self.host, self.rules, &server)
        })
    }

    pub fn admit(&self) -> Result<(), Error> {
        self.with(None, |launch| launch.admit())?;
        Ok(self.rules.check_findings(&self.plugin.manifest.findings(), false)?)
    }

    pub fn preview(&self) -> Result<Preview, Error> {
        let (mut preview, manifest) =
            (self.with(None, |launch| launch.preview())?, &self.plugin.manifest);
        preview.findings.extend(manifest.findings());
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
        match self.plugin.manifest.may(Permission::EnvPassthrough) {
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
        let mut finished = self.try_run(role, input, called_off).unwrap_or_else(|error| Finished {
            failure: Some(format!("could not start: {}", explain(&error))),
            ..Finished::default()
        });
        finished.took = started.elapsed();
        finished
    }

    fn try_run(
        &self,
        role: &Role,
        input: &[u8],
        called_off: &AtomicBool,
    ) -> Result<Finished, Error> {
        let Plugin { folder, manifest, .. } = self.plugin;
        let found = match role {
            Role::Hook(hook) => {
                manifest.hooks.get(hook).map(|spec| (&spec.command, "LEAN_CTX_HOOK", hook.label()))
            }
            Role::Tool(index) => {
                manifest.tools.get(*index).map(|spec| (&spec.command, "LEAN_CTX_TOOL", &*spec.name))
            }
        };
        let (command, variable, name) =
            found.filter(|_| self.plugin.manifest_is_unchanged()).ok_or(Error::ManifestChanged)?;
        let more_env =
            vec![("LEAN_CTX_PLUGIN_DIR".into(), folder.into()), (variable.into(), name.into())];
        let (running, pipes) = self
            .with(Some(command), |launch| Launch { more_env, ..launch }.check())?
            .spawn_piped()?;

        let limit =
            usize::try_from(self.rules.config.gateway.max_message_size.0).unwrap_or(usize::MAX);
        let deadline = Instant::now() + Duration::from_millis(command.timeout_ms);
        let mut output = [Vec::new(), Vec::new()];
        let mut cut = exchange(pipes, input, &mut output, limit, deadline, called_off)
            .map_err(Error::Prepare)?;
        // It may have closed its output and carried on.
        while cut.is_none() && !running.process.has_ended_within(LOOK_EVERY.as_millis() as u16) {
            cut = is_over(deadline, called_off);
        }
        let (mut report, redactor) = (running.report.clone(), running.redactor.clone());
        self.describe(&mut report);
        let ending = match cut {
            None => Some(running.wait()?)
                .filter(|exit: &Exit| !exit.success())
                .map(|exit| format!("ended with {exit}")),
            Some(Cut::TimedOut) => {
                Some(format!("timed out after {} ms (`timeout_ms`)", command.timeout_ms))
            }
            Some(Cut::TooMuchOutput) => Some(format!(
                "wrote more than the limit of {limit} bytes (`gateway.max_message_size`)"
            )),
            Some(Cut::CalledOff) => Some("was called off".to_owned()),
        };
        let redacts = self.rules.redacts(&manifest.as_server(None, true));
        let [(stdout, was_redacted), (stderr, _)] =
            output.map(|bytes| masked(redacts.then_some(&redactor), &bytes));
        let failure = ending.map(|ending| match stderr.trim() {
            "" => ending,
            said => format!("{ending}: {}", text::shorten(said, 4000)),
        });
        Ok(Finished { stdout, failure, was_redacted, report: Some(report), took: Duration::ZERO })
    }
}

fn masked(redactor: Option<&Redactor>, bytes: &[u8]) -> (String, bool) {
    let raw = String::from_utf8_lossy(bytes);
    match redactor.map(|redactor| redactor.text(&raw)) {
        Some(std::borrow::Cow::Owned(masked)) => (masked, true),
        _ => (raw.into_owned(), false),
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
