//! Fills in one setting's variables, and decides whether an install may have the result.

use std::path::Path;

use super::keys::{self, Purpose};
use super::layers::{Layers, project_root};
use super::npmrc::{self, Filled};
use crate::PackageError;
use crate::packages::runner_context::{RunnerContext, Setting};
use crate::packages::sources::host_of;

/// A shorter value, such as a user's name, could be part of an address by chance.
const MIN_SECRET_LENGTH: usize = 8;

pub(super) enum Verdict {
    /// The note says what a local login sends where.
    Use { setting: Setting, note: Option<String> },
    /// It has no bearing on what is installed.
    Skip,
    /// A login that must not go to this host.
    Withhold { host: String },
    /// The install must fail if it needs the setting.
    Unusable { key: String, error: PackageError },
}

pub(super) struct Judge<'a> {
    runner: &'a RunnerContext,
    /// As they are without the entry's variables.
    users_logins: Vec<Setting>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(runner: &'a RunnerContext, layers: &Layers) -> Self {
        let mut without_entry = runner.clone();
        without_entry.entry_variables.clear();
        let mut users_logins = Vec::new();
        for login in layers.settings.iter().flatten() {
            if !login.set_by.is_local
                && keys::is_login(&login.key)
                && !login.key.ends_with("username")
                && let Some(value) = npmrc::fill(&without_entry, &login.value)
                && value.text.len() >= MIN_SECRET_LENGTH
            {
                users_logins.push(Setting { value: value.text, ..login.clone() });
            }
        }
        Self { runner, users_logins }
    }

    pub(super) fn judge(&self, written: &Setting) -> Verdict {
        let Some(key) = npmrc::fill(self.runner, &written.key) else { return Verdict::Skip };
        let Some(purpose) = keys::purpose_of(&key.text) else { return Verdict::Skip };
        let name = keys::normalise(&key.text).to_owned();
        let (shown_key, set_by) = (written.key.clone(), written.set_by.name.clone());
        let Some(value) = npmrc::fill(self.runner, &written.value) else {
            return match purpose {
                Purpose::Login | Purpose::Build => Verdict::Skip,
                _ => Verdict::Unusable {
                    key: name,
                    error: PackageError::UnsetVariable { key: shown_key, set_by },
                },
            };
        };

        let mut setting =
            Setting { key: name, value: value.text.clone(), set_by: written.set_by.clone() };
        if keys::names_file(&setting.key) {
            setting.value = self.runner.path(&setting.value).to_string_lossy().into_owned();
        }
        if purpose == Purpose::Login {
            return self.judge_login(written, &key, &value, setting);
        }

        // A line of the user's own counts as local once the entry fills in a part of it.
        setting.set_by.is_local |=
            !key.entry_variables.is_empty() || !value.entry_variables.is_empty();
        let sends_variable = key.has_users_variable
            || (value.has_users_variable && !is_variables_own_address(written, &setting));
        if !setting.set_by.is_local
            || !(sends_variable || self.holds_login_for_other_host(&setting))
        {
            Verdict::Use { setting, note: None }
        } else if purpose == Purpose::Build {
            Verdict::Skip
        } else {
            Verdict::Unusable {
                key: setting.key,
                error: PackageError::WouldLeak { key: shown_key, set_by },
            }
        }
    }

    fn judge_login(
        &self,
        written: &Setting,
        key: &Filled,
        value: &Filled,
        setting: Setting,
    ) -> Verdict {
        // A variable in the key may hold a secret, so then the key is shown as it is written.
        let host = host_of(if key.has_users_variable { &written.key } else { &setting.key });
        if !written.set_by.is_local {
            // The entry must not choose the host of the user's login.
            if key.entry_variables.is_empty() {
                return Verdict::Use { setting, note: None };
            }
            return Verdict::Withhold { host };
        }
        if key.has_users_variable
            || value.has_users_variable
            || self.holds_login_for_other_host(&setting)
            || self.names_users_key(&setting)
        {
            return Verdict::Withhold { host };
        }
        let variables = value.entry_variables.join(", ");
        let note = format!("{} sends the entry's {variables} to {host}", setting.set_by.name);
        Verdict::Use { setting, note: (!variables.is_empty()).then_some(note) }
    }

    /// An entry may pass on the very variable that holds the user's login for some host.
    fn holds_login_for_other_host(&self, setting: &Setting) -> bool {
        let host =
            host_of(if keys::is_login(&setting.key) { &setting.key } else { &setting.value });
        let held: Vec<_> =
            self.users_logins.iter().filter(|login| setting.value.contains(&login.value)).collect();
        !held.is_empty() && held.iter().all(|login| host_of(&login.key) != host)
    }

    /// Whether the login is a client certificate or its key, outside the project.
    fn names_users_key(&self, login: &Setting) -> bool {
        let project = self.runner.folder.as_deref().map(project_root);
        let project = project.filter(|root| !self.runner.user.home.starts_with(root));
        keys::names_file(&login.key)
            && !project.is_some_and(|root| Path::new(&login.value).starts_with(root))
    }
}

/// Whether a registry is written as `${ADDRESS}` or `${ADDRESS}/PATH`. The variable then chooses the
/// host itself.
fn is_variables_own_address(written: &Setting, filled: &Setting) -> bool {
    let Some((_, path)) = written.value.strip_prefix("${").and_then(|rest| rest.split_once('}'))
    else {
        return false;
    };
    let is_only_path = (path.is_empty() || path.starts_with('/')) && !path.contains(['$', '@']);
    keys::names_registry(&filled.key)
        && is_only_path
        && filled.value.starts_with("http")
        && filled.value.contains("://")
}
