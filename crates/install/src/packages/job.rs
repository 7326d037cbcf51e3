//! One confined run of a package manager.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::thread;

use stockade_launch::{Launch, PackageManagerRun, UserContext};
use stockade_permissions::Network;
use stockade_policy::rules::PackageManagerPermit;
use stockade_store::file;

use crate::paths::stored;
use crate::{Context, Error};

const PROXY_VARIABLES: &[&str] = &["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
const SHOWN_LINES: usize = 15;

/// What a job gets of the user's own settings. Its home, and all this with it, is deleted when
/// the job ends.
#[derive(Debug, Clone, Default)]
pub(super) struct Settings {
    pub(super) env: Vec<(String, String)>,
    /// By their path in its home.
    pub(super) files: Vec<(&'static str, String)>,
    /// Certificates and folders that the settings name.
    pub(super) readable: Vec<PathBuf>,
}

impl Settings {
    pub(super) fn proxies(user: &UserContext) -> Self {
        let is_proxy = |name: &str| PROXY_VARIABLES.contains(&name.to_ascii_lowercase().as_str());
        Self {
            env: variables(user).filter(|(name, _)| is_proxy(name)).collect(),
            ..Self::default()
        }
    }

    /// Makes `value` readable, if it is a local path.
    pub(super) fn allow_path(&mut self, value: &str) {
        let path = Path::new(value.strip_prefix("file://").unwrap_or(value));
        if path.is_absolute() {
            self.readable.push(file::resolve(path));
        }
    }
}

pub(super) fn variables(user: &UserContext) -> impl Iterator<Item = (String, String)> {
    user.env
        .iter()
        .filter_map(|(name, value)| Some((name.to_str()?.into(), value.to_str()?.into())))
}

/// The text of a settings file. One that exists and cannot be read is an error, since without
/// it a private package's name would be looked up in the public registry.
pub(super) fn settings_text(path: &Path) -> Result<String, Error> {
    if !path.is_file() {
        return Ok(String::new());
    }
    let bytes = file::read(path, file::LARGEST_BYTES)?;
    Ok(stockade_document::decode(&bytes).map_err(stockade_store::Error::invalid(path))?)
}

#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    pub(super) context: Context<'a>,
    pub(super) permit: &'a PackageManagerPermit,
    /// The one lasting folder that it can write.
    pub(super) folder: &'a Path,
    /// Programs that it starts.
    pub(super) helpers: &'a [PathBuf],
    pub(super) settings: &'a Settings,
    pub(super) network: &'a Network,
    /// The next step if it fails.
    pub(super) hint: &'static str,
}

impl Job<'_> {
    /// Returns the last lines that it printed.
    pub(super) fn run(
        &self,
        step: &str,
        program: &Path,
        args: &[impl AsRef<OsStr>],
    ) -> Result<String, Error> {
        let Context { user, rules, progress, .. } = self.context;
        self.context.check_interrupted()?;
        progress.step(step);
        let home = user.scratch()?;
        for (name, content) in &self.settings.files {
            file::write(&home.path().join(name), content.as_bytes())?;
        }
        let in_home = |value: &str| match value.strip_prefix("~/") {
            Some(rest) => home.path().join(rest).into(),
            None => OsString::from(value),
        };
        let env = self.settings.env.iter().map(|(name, value)| (name.into(), in_home(value)));
        let run = PackageManagerRun {
            program: stored(program)?,
            args: args.iter().map(|argument| argument.as_ref().to_owned()).collect(),
            env: env.collect(),
            network: self.network.clone(),
            home: home.path().to_owned(),
            folder: self.folder.to_owned(),
            helpers: self.helpers.to_vec(),
            settings: self.settings.readable.clone(),
        };
        let launch = Launch::package_manager(user, rules, self.permit, run);

        let prepare = stockade_launch::Error::Prepare;
        let (nothing, (output, sink)) =
            (File::open("/dev/null").map_err(prepare)?, io::pipe().map_err(prepare)?);
        let running = launch.check()?.spawn([nothing.as_fd(), sink.as_fd(), sink.as_fd()])?;
        drop(sink);
        let reading = thread::Builder::new().spawn(|| last_lines(output)).map_err(prepare)?;
        while !running.process.has_ended_within(50) {
            self.context.check_interrupted()?;
        }
        let redactor = running.redactor.clone();
        let exit = running.wait()?;
        let output = redactor.text(&reading.join().unwrap_or_default()).into_owned();
        if exit.success() {
            return Ok(output);
        }
        let step = step[..1].to_lowercase() + &step[1..];
        Err(Error::JobFailed { step, exit: exit.to_string(), output, hint: self.hint })
    }
}

fn last_lines(output: impl Read) -> String {
    let (mut output, mut lines, mut line) = (BufReader::new(output), Vec::new(), Vec::new());
    while output.by_ref().take(4096).read_until(b'\n', &mut line).is_ok_and(|read| read > 0) {
        let text = String::from_utf8_lossy(&line);
        // npm points to a log in the home that is about to be deleted.
        if !text.trim().is_empty() && !text.contains("complete log of this run") {
            lines.push(format!("  {}", text.trim_end()));
        }
        lines.drain(..lines.len().saturating_sub(SHOWN_LINES));
        line.clear();
    }
    lines.join("\n")
}
