//! How pip and uv reach an index: with the user's logins for wheels, and without them for source
//! builds.

use std::path::{Path, PathBuf};

use stockade_launch::is_guarded;
use stockade_permissions::Network;
use stockade_store::file;
use stockade_types::package::{Ecosystem, Package};

use crate::packages::job::Job;
use crate::packages::runner_context::{RunnerContext, Setting};
use crate::packages::settings::{Settings, read_text_or_empty};
use crate::packages::userinfo::without_userinfo;
use crate::packages::{Sources, cooldown};
use crate::{Error, PackageError};

pub(super) const NETRC: &str = ".netrc";
/// The file in which `uv auth login` keeps logins, below the folder for a user's data.
pub(super) const UV_CREDENTIALS: &str = ".local/share/uv/credentials/credentials.toml";
const WHEELS_HINT: &str = "check the package's name and version, your index settings and Python's \
    version. A package that has no wheel needs --allow-scripts";
const SOURCE_BUILD_HINT: &str = "a source build gets no login, so it cannot use a private index";

/// The kinds of archive that one attempt may download.
#[derive(Clone, Copy)]
pub(super) enum Archives {
    WheelsOnly,
    /// Building a source archive runs the package's code.
    WheelsAndSources,
}

impl Archives {
    /// Returns the flags that select these archives, for pip and for uv alike.
    pub(super) fn flags(self) -> &'static [&'static str] {
        match self {
            Self::WheelsOnly => &["--only-binary=:all:"],
            Self::WheelsAndSources => &[],
        }
    }
}

/// What pip or uv is given to reach the user's indexes.
pub(super) struct Index {
    pub(super) settings: Settings,
    pub(super) sources: Sources,
    pub(super) has_cooldown: bool,
}

impl Index {
    /// Calls `attempt` with a job that has the network and the user's settings, for wheels only. If
    /// that job fails and scripts are allowed, calls `attempt` again for source builds.
    pub(super) fn download(
        &self,
        offline: Job<'_>,
        attempt: impl Fn(Job<'_>, Archives) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut settings = self.settings.clone();
        settings.env.extend(offline.settings.env.clone());
        let hint = if self.has_cooldown { cooldown::HINT } else { WHEELS_HINT };
        let online = Job { settings: &settings, network: &Network::Any, hint, ..offline };
        let with_sources = || self.build(offline, |job| attempt(job, Archives::WheelsAndSources));
        // Wheels alone could lead to older releases, so they come first only for the logins' sake.
        if offline.context.allow_scripts && !has_logins(&self.settings) {
            return with_sources();
        }
        match attempt(online, Archives::WheelsOnly) {
            Err(Error::JobFailed { .. } | Error::Package(PackageError::SourceOnly { .. }))
                if offline.context.allow_scripts =>
            {
                with_sources()
            }
            result => result,
        }
    }

    /// Calls `attempt` with a job that has the network and the user's settings, without logins.
    pub(super) fn build(
        &self,
        offline: Job<'_>,
        attempt: impl Fn(Job<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut settings = without_logins(&self.settings);
        settings.env.extend(offline.settings.env.clone());
        attempt(Job {
            settings: &settings,
            network: &Network::Any,
            hint: SOURCE_BUILD_HINT,
            ..offline
        })
    }
}

pub(super) fn config_home(runner: &RunnerContext) -> PathBuf {
    let user = &runner.user;
    user.variable("XDG_CONFIG_HOME").map_or_else(|| user.home.join(".config"), PathBuf::from)
}

/// Lists the system's folders for config files, from the highest precedence to the lowest.
pub(super) fn system_config_folders(runner: &RunnerContext) -> Vec<PathBuf> {
    std::env::split_paths(runner.user.variable("XDG_CONFIG_DIRS").unwrap_or("/etc/xdg".as_ref()))
        .collect()
}

/// Makes the location of an index absolute if it is a path, and lets the job read that path.
pub(super) fn locate(
    settings: &mut Settings,
    location: &str,
    resolve: impl Fn(&str) -> PathBuf,
) -> String {
    let location = if location.contains("://") {
        location.to_owned()
    } else {
        resolve(location).to_string_lossy().into()
    };
    settings.allow_if_path(&location);
    location
}

/// Reads a file of constraints or overrides. Its options and addresses could name other sources
/// than those that consent shows, so a file with any is refused.
pub(super) fn read_constraints(
    runner: &RunnerContext,
    setting: &Setting,
    written: &str,
) -> Result<String, Error> {
    let path = runner.path(written);
    let text = read_text_or_empty(&path)?;
    let is_closed =
        setting.set_by.is_local && !runner.is_in_project(&path) && is_guarded(&runner.user, &path);
    if is_closed || !path.is_file() || !text.lines().all(is_constraint) {
        return Err(setting.unsupported());
    }
    Ok(text + "\n")
}

fn is_constraint(line: &str) -> bool {
    let requirement = line.split(['#', ';', '\\']).next().unwrap_or_default();
    let requirement = requirement.split("--hash").next().unwrap_or_default().trim();
    requirement.is_empty() || Package::parse(Ecosystem::Pypi, requirement).is_ok()
}

/// Converts a key such as `INDEX_URL` or `index_url` to `index-url`.
pub(super) fn normalise_key(key: &str) -> String {
    key.trim().to_lowercase().replace('_', "-")
}

pub(super) fn is_login_variable(name: &str) -> bool {
    ["_USERNAME", "_PASSWORD", "_CLIENT_CERT"].iter().any(|suffix| name.ends_with(suffix))
}

/// Whether a source build would lack anything that a download has.
fn has_logins(settings: &Settings) -> bool {
    let anonymous = without_logins(settings);
    let has_lost = |file: &(&'static str, String)| {
        !file.1.trim().is_empty() && !anonymous.files.contains(file)
    };
    settings.files.iter().any(has_lost)
        || (&anonymous.env, &anonymous.flags, &anonymous.readable)
            != (&settings.env, &settings.flags, &settings.readable)
}

/// Removes every login from the settings. A source build runs the package's code while the index is
/// still in use, so the build gets the index's address but no way to log in.
fn without_logins(settings: &Settings) -> Settings {
    let mut anonymous = Settings { readable: settings.readable.clone(), ..Settings::default() };
    for (name, value) in &settings.env {
        if is_login_variable(name) {
            // The value may be the path of a client certificate.
            let certificate = file::resolve(Path::new(value));
            anonymous.readable.retain(|path| *path != certificate);
        } else {
            anonymous.set_variable(name, without_userinfo(value));
        }
    }
    for (name, content) in &settings.files {
        if ![NETRC, UV_CREDENTIALS].contains(name) {
            anonymous.files.push((name, without_userinfo(content)));
        }
    }
    anonymous.readable.retain(|path| !settings.closed_to_builds.contains(path));
    anonymous.flags = settings.flags.iter().map(|flag| without_userinfo(flag)).collect();
    anonymous
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_build_gets_addresses_and_no_login() {
        let mut settings = Settings::default();
        settings.set_variable("UV_INDEX", "a=https://me:p@ss@h/x@y http://t@i");
        settings.set_variable("UV_INDEX_A_PASSWORD", "p");
        settings.files.push((".netrc", "machine h".into()));
        settings.files.push(("uv.toml", "url = 'https://u:p@h'".into()));

        let Settings { env, files, .. } = without_logins(&settings);
        assert_eq!(env, [("UV_INDEX".to_owned(), "a=https://h/x@y http://i".to_owned())]);
        assert_eq!(files, [("uv.toml", "url = 'https://h'".to_owned())]);
    }
}
