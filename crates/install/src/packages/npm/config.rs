//! Merges npm's settings, and keeps the user's logins from local ones.

use std::path::Path;

use stockade_types::package::Ecosystem;

use super::keys::{self, Purpose};
use super::layers::{Layers, project_root};
use super::npmrc;
use crate::error::WithheldFor;
use crate::packages::runner_context::{RunnerContext, Setter, Setting};
use crate::packages::sources::host_of;
use crate::packages::userinfo::without_userinfo;
use crate::{Error, PackageError};

/// A shorter value, such as a user's name, could be part of an address by chance.
const MIN_SECRET_LENGTH: usize = 8;

/// The settings that matter to an install, with their variables filled in.
#[derive(Default)]
pub(super) struct Config {
    /// Only a list, whose key ends in `[]`, has more than one setting.
    pub(super) settings: Vec<Setting>,
    pub(super) withheld: Vec<Withheld>,
    /// Which of the entry's variables local settings send to which host.
    pub(super) notes: Vec<String>,
    pub(super) local_proxy: Option<Setter>,
}

/// A login that npx would have used, and that the install does not get.
pub(super) struct Withheld {
    pub(super) host: String,
    pub(super) set_by: Setter,
    pub(super) reason: WithheldFor,
}

impl Config {
    pub(super) fn merge(runner: &RunnerContext, layers: &Layers) -> Result<Self, Error> {
        let users_logins = users_logins(runner, layers);
        let mut config = Self::default();
        for layer in &layers.settings {
            let mut settings = Vec::new();
            for written in layer {
                settings.extend(config.fill(runner, written, &users_logins)?);
            }
            config.lay_over(settings);
        }
        let is_unsupported =
            |setting: &&Setting| keys::purpose_of(&setting.key) == Some(Purpose::Unsupported);
        if let Some(setting) =
            config.settings.iter().filter(is_unsupported).find(|setting| setting.is_on())
        {
            return Err(setting.unsupported());
        }
        config.withhold_users_logins(runner, layers);
        let hosts_with_login: Vec<_> = config.logins().map(|login| host_of(&login.key)).collect();
        config.withheld.retain(|withheld| !hosts_with_login.contains(&withheld.host));
        Ok(config)
    }

    pub(super) fn get(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().rfind(|setting| setting.key == key)
    }

    fn logins(&self) -> impl Iterator<Item = &Setting> {
        self.settings
            .iter()
            .filter(|setting| is_login(setting) && !setting.key.ends_with(":always-auth"))
    }

    fn lay_over(&mut self, mut layer: Vec<Setting>) {
        // These two are one setting, and in one place `before` wins.
        if layer.iter().any(|setting| setting.key == "before") {
            layer.retain(|setting| setting.key != "min-release-age");
        }
        let identity = |setting: &Setting| {
            setting.key.trim_end_matches("[]").replace("min-release-age", "before")
        };
        self.settings
            .retain(|lower| layer.iter().all(|higher| identity(higher) != identity(lower)));
        for setting in layer {
            self.settings
                .retain(|earlier| earlier.key != setting.key || setting.key.ends_with("[]"));
            self.settings.push(setting);
        }
    }

    /// Fills in a setting's variables. `None` for a setting that is of no use, or is withheld.
    fn fill(
        &mut self,
        runner: &RunnerContext,
        written: &Setting,
        users_logins: &[Setting],
    ) -> Result<Option<Setting>, Error> {
        let Some(key) = npmrc::fill(runner, &written.key) else { return Ok(None) };
        let Some(purpose) = keys::purpose_of(&key.text) else { return Ok(None) };
        let (name, set_by) = (written.key.clone(), written.set_by.name.clone());
        let Some(value) = npmrc::fill(runner, &written.value) else {
            return match purpose {
                Purpose::Login | Purpose::Build => Ok(None),
                _ => Err(PackageError::UnsetVariable { key: name, set_by }.into()),
            };
        };
        // The entry chooses the host if it fills in a login's key, or any other setting's value.
        let is_steered = !key.entry_variables.is_empty()
            || (purpose != Purpose::Login && !value.entry_variables.is_empty());
        let mut setting =
            Setting { key: key.text, value: value.text, set_by: written.set_by.clone() };
        setting.set_by.is_local |= is_steered;
        if keys::names_file(&setting.key) {
            setting.value = runner.path(&setting.value).to_string_lossy().into_owned();
        }
        if !setting.set_by.is_local {
            return Ok(Some(setting));
        }

        // A variable that is the whole value names the host itself.
        let is_whole_variable =
            written.value.rfind("${") == Some(0) && written.value.ends_with('}');
        let sends_variable = key.has_users_variable
            || (value.has_users_variable && (purpose == Purpose::Login || !is_whole_variable));
        let is_safe = !sends_variable
            && !holds_other_hosts_login(&setting, users_logins)
            && !names_users_key(runner, &setting);
        if purpose == Purpose::Login {
            // The key as it is written, since a variable in it may hold a secret.
            let host = host_of(if key.has_users_variable { &written.key } else { &setting.key });
            if !is_safe || !written.set_by.is_local {
                self.withheld.push(Withheld {
                    host,
                    set_by: setting.set_by,
                    reason: WithheldFor::Host,
                });
                return Ok(None);
            }
            for variable in value.entry_variables {
                self.notes.push(format!("{set_by} sends the entry's {variable} to {host}"));
            }
        }
        match (is_safe, purpose) {
            (true, _) => Ok(Some(setting)),
            (false, Purpose::Build) => Ok(None),
            (false, _) => Err(PackageError::WouldLeak { key: name, set_by }.into()),
        }
    }

    /// A local registry would get the logins that name no host, and a local proxy all of them.
    fn withhold_users_logins(&mut self, runner: &RunnerContext, layers: &Layers) {
        let is_users_proxy = |address: &str| {
            let mut all = layers.settings.iter().flatten();
            runner.is_users_proxy(address)
                || all.any(|own| {
                    !own.set_by.is_local && keys::names_proxy(&own.key) && own.value == address
                })
        };
        let local =
            || self.settings.iter().filter(|setting| setting.set_by.is_local && setting.is_on());
        let has_local_registry = local().any(|setting| {
            keys::names_registry(&setting.key) && !Ecosystem::Npm.is_public_registry(&setting.value)
        });
        let proxy = local()
            .find(|setting| keys::names_proxy(&setting.key) && !is_users_proxy(&setting.value));
        self.local_proxy = proxy.map(|proxy| proxy.set_by.clone()).or_else(|| runner.local_proxy());

        for mut setting in std::mem::take(&mut self.settings) {
            let is_users_login = !setting.set_by.is_local && is_login(&setting);
            let has_users_userinfo = !setting.set_by.is_local
                && keys::names_registry(&setting.key)
                && without_userinfo(&setting.value) != setting.value;
            if let Some(proxy) = &self.local_proxy
                && (is_users_login || has_users_userinfo)
            {
                let host = host_of(if is_users_login { &setting.key } else { &setting.value });
                self.withheld.push(Withheld {
                    host,
                    set_by: proxy.clone(),
                    reason: WithheldFor::Proxy,
                });
                if is_users_login {
                    continue;
                }
                setting.value = without_userinfo(&setting.value);
            }
            if !(is_users_login && has_local_registry && !setting.key.starts_with("//")) {
                self.settings.push(setting);
            }
        }
    }
}

fn is_login(setting: &Setting) -> bool {
    keys::purpose_of(&setting.key) == Some(Purpose::Login)
}

/// Lists the user's own logins, as they are without the entry's variables.
fn users_logins(runner: &RunnerContext, layers: &Layers) -> Vec<Setting> {
    let mut runner = runner.clone();
    runner.entry_variables.clear();
    let mut logins = Vec::new();
    for login in layers
        .settings
        .iter()
        .flatten()
        .filter(|setting| !setting.set_by.is_local && is_login(setting))
    {
        if let Some(value) = npmrc::fill(&runner, &login.value)
            && value.text.len() >= MIN_SECRET_LENGTH
            && !login.key.ends_with("username")
        {
            logins.push(Setting { value: value.text, ..login.clone() });
        }
    }
    logins
}

/// An entry may pass on the very variable that holds the user's login for some host.
fn holds_other_hosts_login(setting: &Setting, users_logins: &[Setting]) -> bool {
    let host = host_of(if is_login(setting) { &setting.key } else { &setting.value });
    let held: Vec<_> =
        users_logins.iter().filter(|login| setting.value.contains(&login.value)).collect();
    !held.is_empty() && held.iter().all(|login| host_of(&login.key) != host)
}

/// Whether the setting names a client certificate or its key outside the project.
fn names_users_key(runner: &RunnerContext, setting: &Setting) -> bool {
    let project = runner
        .folder
        .as_deref()
        .map(project_root)
        .filter(|root| !runner.user.home.starts_with(root));
    let is_in_project = project.is_some_and(|root| Path::new(&setting.value).starts_with(root));
    is_login(setting) && keys::names_file(&setting.key) && !is_in_project
}
