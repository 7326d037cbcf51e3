//! Runs a package manager in the sandbox.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::os::fd::AsFd;
use std::path::Path;
use std::thread;

use stockade_launch::Error::Prepare;
use stockade_launch::{Launch, PackageManagerRun};
use stockade_permissions::Network;
use stockade_policy::rules::PackageManagerPermit;
use stockade_store::file;

use super::settings::Settings;
use crate::paths::to_stored;
use crate::{Context, Error};

const MAX_SHOWN_LINES: usize = 15;
const MAX_LINE_BYTES: u64 = 4096;
const NO_LISTENER_HINT: &str = "package managers need `chmod`, which fails here: this system has no \
    seccomp listener to give, and Stockade may make no namespaces. `stockade doctor` says more";
const INTERRUPT_POLL_MILLISECONDS: u16 = 50;

/// The conditions under which a package manager runs. Each run gets a new, temporary home.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) context: Context<'a>,
    pub(super) permit: &'a PackageManagerPermit,
    /// The working folder, which is the only lasting folder that the job can write.
    pub(super) folder: &'a Path,
    /// The runtime that the package manager starts: Node or Python.
    pub(super) runtime: &'a Path,
    pub(super) settings: &'a Settings,
    pub(super) network: &'a Network,
    /// What the user should do if the job fails.
    pub(super) hint: &'static str,
}

impl Job<'_> {
    /// Runs a program, and returns the last lines of its output with secrets masked. `step` is a
    /// capitalised phrase for the progress display, such as "Compiling bytecode".
    pub(super) fn run(
        &self,
        step: &str,
        program: &Path,
        args: &[impl AsRef<OsStr>],
    ) -> Result<String, Error> {
        self.run_with(step, program, args, None)
    }

    /// Like [`Self::run`], but returns all of the standard output, up to the size of a state file.
    pub(super) fn output_of(
        &self,
        step: &str,
        program: &Path,
        args: &[&str],
    ) -> Result<Vec<u8>, Error> {
        let mut printed = tempfile::tempfile().map_err(Prepare)?;
        self.run_with(step, program, args, Some(&printed))?;
        let mut bytes = Vec::new();
        printed.rewind().map_err(Prepare)?;
        printed.take(file::MAX_FILE_BYTES).read_to_end(&mut bytes).map_err(Prepare)?;
        Ok(bytes)
    }

    fn run_with(
        &self,
        step: &str,
        program: &Path,
        args: &[impl AsRef<OsStr>],
        stdout: Option<&File>,
    ) -> Result<String, Error> {
        let Context { user, rules, progress, .. } = self.context;
        self.context.check_interrupted()?;
        progress.step(step);

        let home = user.scratch()?;
        for (name, content) in &self.settings.files {
            file::write(&home.path().join(name), content.as_bytes())?;
        }
        let env = self.settings.env.iter();
        let run = PackageManagerRun {
            program: to_stored(program)?,
            args: args.iter().map(|argument| argument.as_ref().to_owned()).collect(),
            env: env.map(|(name, value)| (name.into(), expand_home(value, home.path()))).collect(),
            network: self.network.clone(),
            home: home.path().to_owned(),
            folder: self.folder.to_owned(),
            helpers: vec![self.runtime.to_owned()],
            settings: self.settings.readable.clone(),
        };
        self.run_to_end(step, Launch::package_manager(user, rules, self.permit, run), stdout)
    }

    /// Writes a file in the job's folder, where an earlier job's build may have left a link.
    pub(super) fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        let path = self.folder.join(name);
        file::remove_if_present(&path)?;
        Ok(file::write(&path, text.as_bytes())?)
    }

    fn run_to_end(
        &self,
        step: &str,
        launch: Launch<'_>,
        stdout: Option<&File>,
    ) -> Result<String, Error> {
        let no_input = File::open("/dev/null").map_err(Prepare)?;
        let (reader, writer) = io::pipe().map_err(Prepare)?;
        let stdout = stdout.map_or(writer.as_fd(), File::as_fd);
        let running = launch.check()?.spawn([no_input.as_fd(), stdout, writer.as_fd()])?;
        // The reader sees the end of the output only once this copy is closed too.
        drop(writer);
        let reading = thread::Builder::new().spawn(|| last_lines(reader)).map_err(Prepare)?;
        while !running.process.has_ended_within(INTERRUPT_POLL_MILLISECONDS) {
            self.context.check_interrupted()?;
        }

        let redactor = running.redactor.clone();
        let support = running.process.support();
        let exit = running.wait()?;
        let output = redactor.text(&reading.join().unwrap_or_default()).into_owned();
        if exit.success() {
            return Ok(output);
        }
        let step = step[..1].to_lowercase() + &step[1..];
        let hint = if support.refuses_every_chmod() { NO_LISTENER_HINT } else { self.hint };
        Err(Error::JobFailed { step, exit: exit.to_string(), output, hint })
    }
}

fn expand_home(value: &str, home: &Path) -> OsString {
    match value.strip_prefix("~/") {
        Some(rest) => home.join(rest).into(),
        None => value.into(),
    }
}

/// Reads all output, and returns its last lines, indented.
pub(super) fn last_lines(output: impl Read) -> String {
    let mut output = BufReader::new(output);
    let mut lines = VecDeque::new();
    while let Some(line) = read_line(&mut output) {
        // npm points to a log file in the job's home, which is about to be deleted.
        if line.trim().is_empty() || line.contains("complete log of this run") {
            continue;
        }
        if lines.len() == MAX_SHOWN_LINES {
            lines.pop_front();
        }
        lines.push_back(format!("  {}", line.trim_end()));
    }
    Vec::from(lines).join("\n")
}

/// Reads one line, or one piece of a line that is too long. `None` at the end or after an error.
fn read_line(output: impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    let length = output.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok()?;
    if length == 0 { None } else { Some(String::from_utf8_lossy(&line).into_owned()) }
}
