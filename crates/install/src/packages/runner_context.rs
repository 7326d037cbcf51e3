//! What a runner would find where it starts: a folder, variables and flags.
//!
//! Settings are of two kinds. *The user's own* are their variables and the files in their home and
//! in the system's folders. The rest are *local*: the folder's files, and the entry's variables and
//! flags. A repository or a manifest may have written those, so they must never lead the user's
//! logins to another host.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use stockade_launch::{Secrets, UserContext, is_guarded};
use stockade_manifest::runner::{PackageOptions, Runner};
use stockade_policy::server::ServerEntry;
use stockade_store::file;
use stockade_types::env_reference::Values;
use stockade_types::{ReleaseAge, template};

use super::settings::{Settings, read_text_or_empty};

const PROXY_VARIABLES: &[&str] = &["http_proxy", "https_proxy", "all_proxy"];
const CERTIFICATE_VARIABLES: &[&str] =
    &["node_extra_ca_certs", "ssl_cert_file", "ssl_cert_dir", "requests_ca_bundle"];

/// This type has no `Debug`, which would print logins.
#[derive(Clone)]
pub(crate) struct RunnerContext {
    /// The user, with their own variables alone.
    pub(crate) user: UserContext,
    pub(super) runner: Option<Runner>,
    pub(super) folder: Option<PathBuf>,
    /// See [`PackageOptions::is_users_own`].
    pub(super) is_users_entry: bool,
    pub(super) entry_variables: BTreeMap<String, String>,
    /// The runner's flags, without their dashes. A switch has the value `true`.
    pub(super) flags: Vec<Setting>,
    pub(super) min_release_age: ReleaseAge,
}

/// A key or a variable, with its value.
#[derive(Clone)]
pub(super) struct Setting {
    pub(super) key: String,
    pub(super) value: String,
    pub(super) set_by: Setter,
}

/// A file, a variable or a flag that holds settings.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setter {
    pub name: String,
    pub is_local: bool,
}

impl RunnerContext {
    /// A secret that is not stored yet counts as unset. See [`super::Sources::check_shown`].
    pub(crate) fn new(
        user: &UserContext,
        options: &PackageOptions,
        entry: Option<&ServerEntry>,
    ) -> Self {
        let secrets = entry.and_then(|entry| Secrets::of(user, entry).ok()).unwrap_or_default();
        let granted = entry.map(|entry| entry.grants().env).unwrap_or_default();
        let references = Values { granted: &granted, env: &user.env };
        let fill = |stored: &str| {
            let text = template::expand(&references.fill(stored), &user.directory, Path::new("/"));
            secrets.fill(&text.to_string_lossy())
        };
        let mut entry_variables = BTreeMap::new();
        for (name, value) in user.entry_variables() {
            entry_variables.insert(name.to_string_lossy().into(), value.to_string_lossy().into());
        }
        for (name, stored) in entry.iter().flat_map(|entry| entry.transport.keys().stdio.env) {
            entry_variables.insert(name, fill(&stored));
        }
        entry_variables.extend(secrets.given().map(|(name, value)| (name.to_owned(), value)));

        let mut flags = Vec::new();
        for written in &options.flags {
            let (name, value) = written.split_once('=').unwrap_or((written, "true"));
            let set_by = Setter { name: format!("the flag {name}"), is_local: true };
            flags.push(Setting {
                key: name.trim_start_matches('-').into(),
                value: fill(value),
                set_by,
            });
        }
        Self {
            user: user.without_entry_variables().searching_first(&options.tool_folders),
            runner: options.runner,
            folder: options.folder.clone(),
            is_users_entry: options.is_users_own,
            entry_variables,
            flags,
            min_release_age: ReleaseAge::ZERO,
        }
    }

    pub(super) fn with_min_release_age(self, min_release_age: ReleaseAge) -> Self {
        Self { min_release_age, ..self }
    }

    /// Lists the user's variables that are valid UTF-8.
    pub(super) fn users_variables(&self) -> Vec<Setting> {
        let mut variables = Vec::new();
        for (name, value) in &self.user.env {
            if let (Some(name), Some(value)) = (name.to_str(), value.to_str()) {
                let set_by = Setter { name: format!("your {name}"), is_local: false };
                variables.push(Setting { key: name.into(), value: value.into(), set_by });
            }
        }
        variables
    }

    /// Lists the entry's variables, but for those that only repeat the user's own.
    pub(super) fn local_variables(&self) -> Vec<Setting> {
        let mut variables = Vec::new();
        for (name, value) in &self.entry_variables {
            if self.user.variable(name) != Some(value.as_ref()) {
                let set_by = Setter { name: format!("the entry's {name}"), is_local: true };
                variables.push(Setting { key: name.clone(), value: value.clone(), set_by });
            }
        }
        variables
    }

    /// Lists the variables that the runner would have. An empty value counts as unset.
    pub(super) fn variables(&self) -> Vec<Setting> {
        let local = self.local_variables();
        let mut variables = self.users_variables();
        variables.retain(|own| local.iter().all(|other| other.key != own.key));
        variables.extend(local);
        variables.retain(|variable| !variable.value.is_empty());
        variables
    }

    pub(super) fn variable(&self, name: &str) -> Option<Setting> {
        self.variables().into_iter().find(|variable| variable.key == name)
    }

    pub(super) fn flag(&self, name: &str) -> Option<Setting> {
        self.flags.iter().rfind(|flag| flag.key == name).cloned()
    }

    /// Makes a path absolute as the runner would, since a job starts elsewhere and has another home.
    pub(super) fn path(&self, written: &str) -> PathBuf {
        let start = self.folder.as_ref().unwrap_or(&self.user.directory);
        file::resolve(&start.join(self.user.expand_home(written)))
    }

    /// Whether a real path is in the runner's folder. An entry chooses that folder, so it does not
    /// count if it holds the whole home, or is a guarded one there.
    pub(super) fn is_in_project(&self, path: &Path) -> bool {
        let Some(folder) = &self.folder else { return false };
        let home = &self.user.home;
        let is_guarded_in_home = folder.starts_with(home) && is_guarded(&self.user, folder);
        path.starts_with(folder) && !home.starts_with(folder) && !is_guarded_in_home
    }

    pub(super) fn file_setter(&self, path: &Path, is_local: bool) -> Setter {
        Setter { name: self.user.abbreviate(path), is_local }
    }

    /// Returns settings that hold only the proxies, and the entry's certificates. A launch with a
    /// network gets the user's certificates anyway.
    pub(super) fn network_settings(&self) -> Settings {
        let mut settings = Settings::default();
        for Setting { key, value, set_by } in self.variables() {
            let name = key.to_ascii_lowercase();
            if PROXY_VARIABLES.contains(&name.as_str()) || name == "no_proxy" {
                settings.set_variable(key, value);
            } else if set_by.is_local && CERTIFICATE_VARIABLES.contains(&name.as_str()) {
                let path = self.path(&value);
                settings.set_variable(key, path.to_string_lossy());
                if !holds_only_certificates(&path) {
                    settings.closed_to_builds.push(path.clone());
                }
                settings.readable.push(path);
            }
        }
        settings
    }

    /// Finds a variable of the entry's that names a proxy which the user does not use.
    pub(super) fn local_proxy(&self) -> Option<Setter> {
        let mut proxies = self.local_variables().into_iter().filter(is_proxy);
        proxies.find(|proxy| !self.is_users_proxy(&proxy.value)).map(|proxy| proxy.set_by)
    }

    pub(super) fn is_users_proxy(&self, address: &str) -> bool {
        self.users_variables().iter().any(|own| is_proxy(own) && own.value == address)
    }
}

fn holds_only_certificates(path: &Path) -> bool {
    let text = read_text_or_empty(path).unwrap_or_default();
    text.contains("BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY")
}

fn is_proxy(variable: &Setting) -> bool {
    !variable.value.is_empty() && PROXY_VARIABLES.contains(&&*variable.key.to_ascii_lowercase())
}

impl Setting {
    pub(super) fn is_on(&self) -> bool {
        !["", "0", "false", "no", "off", "null"].contains(&&*self.value.to_ascii_lowercase())
    }

    pub(super) fn unsupported(&self) -> crate::Error {
        let (key, set_by) = (self.key.clone(), self.set_by.name.clone());
        crate::PackageError::UnsupportedSetting { key, set_by }.into()
    }
}
