//! How pip and uv reach an index: with the user's logins for wheels, and without them for source
//! builds.

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_permissions::Network;
use stockade_store::file;

use crate::Error;
use crate::packages::job::Job;
use crate::packages::settings::{Settings, read_text_or_empty};

const NETRC: &str = ".netrc";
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

/// Calls `attempt` with a job that has the network and the user's `settings`, for wheels only. If
/// that job fails and scripts are allowed, calls `attempt` again for source builds, without logins.
pub(super) fn with_index(
    offline: Job<'_>,
    mut settings: Settings,
    attempt: impl Fn(Job<'_>, Archives) -> Result<(), Error>,
) -> Result<(), Error> {
    settings.env.extend(offline.settings.env.clone());
    let online = Job { settings: &settings, network: &Network::Any, hint: WHEELS_HINT, ..offline };
    match attempt(online, Archives::WheelsOnly) {
        Err(Error::JobFailed { .. }) if offline.context.allow_scripts => {
            let anonymous = without_logins(&settings);
            let job = Job { settings: &anonymous, hint: SOURCE_BUILD_HINT, ..online };
            attempt(job, Archives::WheelsAndSources)
        }
        result => result,
    }
}

/// Returns the settings that pip and uv share: the user's proxies and `.netrc`.
pub(super) fn shared_settings(user: &UserContext) -> Result<Settings, Error> {
    let netrc = user.variable("NETRC").map_or_else(|| user.home.join(NETRC), PathBuf::from);
    let mut settings = Settings::with_proxies(user);
    settings.files.push((NETRC, read_text_or_empty(&netrc)?));
    Ok(settings)
}

pub(super) fn config_home(user: &UserContext) -> PathBuf {
    user.variable("XDG_CONFIG_HOME").map_or_else(|| user.home.join(".config"), PathBuf::from)
}

/// Converts a key such as `INDEX_URL` or `index_url` to `index-url`.
pub(super) fn normalise_key(key: &str) -> String {
    key.trim().to_lowercase().replace('_', "-")
}

pub(super) fn is_login_variable(name: &str) -> bool {
    ["_USERNAME", "_PASSWORD", "_CLIENT_CERT"].iter().any(|suffix| name.ends_with(suffix))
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
        if *name != NETRC {
            anonymous.files.push((name, without_userinfo(content)));
        }
    }
    anonymous
}

/// Removes `user:password@` from every address in a text, and from the start of the text.
///
/// The text may be a list or a whole file, and a proxy's address may have no scheme. A URL parser
/// reads none of those.
fn without_userinfo(text: &str) -> String {
    let parts: Vec<_> = text.split("://").map(skip_userinfo).collect();
    parts.join("://")
}

fn skip_userinfo(text: &str) -> &str {
    let ends_authority = |c: char| c.is_whitespace() || matches!(c, '/' | '"' | '\'');
    let authority = text.split(ends_authority).next().unwrap_or_default();
    match authority.rfind('@') {
        Some(index) => &text[index + 1..],
        None => text,
    }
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
