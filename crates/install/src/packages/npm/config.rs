//! Merges npm's settings, and keeps the user's logins from local ones.

use std::collections::BTreeMap;

use stockade_types::package::Ecosystem;

use super::keys::{self, Purpose};
use super::layers::Layers;
use super::trust::{Judge, Verdict};
use crate::Error;
use crate::error::WithheldFor;
use crate::packages::runner_context::{RunnerContext, Setter, Setting};
use crate::packages::sources::host_of;
use crate::packages::userinfo::without_userinfo;

/// Stands in for a scope's registry that cannot be used. No name below `.invalid` exists, so a
/// dependency in that scope fails, and is not looked up in another registry.
pub(super) const NO_REGISTRY: &str = "https://unusable.invalid/";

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
    /// `scope` is that of the package to install, such as `@corp`.
    pub(super) fn merge(
        runner: &RunnerContext,
        layers: &Layers,
        scope: Option<&str>,
    ) -> Result<Self, Error> {
        let judge = Judge::new(runner, layers);
        let mut config = Self::default();
        let mut errors = BTreeMap::new();
        for layer in &layers.settings {
            let mut settings = Vec::new();
            for written in layer {
                let set_by = written.set_by.clone();
                match judge.judge(written) {
                    Verdict::Use { setting, note } => {
                        errors.remove(&setting.key);
                        config.notes.extend(note);
                        settings.push(setting);
                    }
                    Verdict::Skip => {}
                    Verdict::Withhold { host } => {
                        config.withheld.push(Withheld { host, set_by, reason: WithheldFor::Host })
                    }
                    Verdict::Unusable { key, error } => {
                        errors.insert(key.clone(), error);
                        settings.push(Setting { key, value: NO_REGISTRY.to_owned(), set_by });
                    }
                }
            }
            config.lay_over(settings);
        }
        let is_needed = |key: &str| keys::scope_of(key).is_none_or(|own| Some(own) == scope);
        if let Some((_, error)) = errors.into_iter().find(|(key, _)| is_needed(key)) {
            return Err(error.into());
        }

        let is_unsupported =
            |setting: &&Setting| keys::purpose_of(&setting.key) == Some(Purpose::Unsupported);
        if let Some(setting) =
            config.settings.iter().filter(is_unsupported).find(|setting| setting.is_on())
        {
            return Err(setting.unsupported());
        }
        config.withhold_users_logins(runner, layers);
        // Such a file may be one of the user's, whose logins the proxy would read.
        if let (Some(_), Some(named)) = (&config.local_proxy, &layers.locally_named_file) {
            return Err(named.unsupported());
        }
        let hosts_with_login: Vec<_> = config.logins().map(|login| host_of(&login.key)).collect();
        config.withheld.retain(|withheld| !hosts_with_login.contains(&withheld.host));
        Ok(config)
    }

    pub(super) fn get(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().rfind(|setting| setting.key == key)
    }

    fn logins(&self) -> impl Iterator<Item = &Setting> {
        self.settings.iter().filter(|setting| {
            keys::is_login(&setting.key) && !setting.key.ends_with(":always-auth")
        })
    }

    fn lay_over(&mut self, mut layer: Vec<Setting>) {
        // These two are one setting, and in one place `before` wins.
        if layer.iter().any(|setting| setting.key == "before") {
            layer.retain(|setting| setting.key != "min-release-age");
        }
        self.settings
            .retain(|lower| layer.iter().all(|higher| identity(higher) != identity(lower)));
        for setting in layer {
            self.settings
                .retain(|earlier| earlier.key != setting.key || setting.key.ends_with("[]"));
            self.settings.push(setting);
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
            let is_users_login = !setting.set_by.is_local && keys::is_login(&setting.key);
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

/// `before` and `min-release-age` are one setting, as are a list and its single value.
fn identity(setting: &Setting) -> &str {
    match setting.key.trim_end_matches("[]") {
        "min-release-age" => "before",
        key => key,
    }
}
