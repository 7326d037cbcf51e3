//! Turns npm's merged settings into those of a job, and into what consent shows.

use std::path::Path;

use jiff::Timestamp;
use stockade_types::PackageSpec;
use stockade_types::package::Ecosystem;

use super::config::{Config, NO_REGISTRY, Withheld};
use super::keys::{self, Purpose};
use super::npmrc;
use crate::packages::cooldown;
use crate::packages::runner_context::{RunnerContext, Setting};
use crate::packages::settings::Settings;
use crate::packages::sources::{Sources, host_of};
use crate::packages::userinfo::without_userinfo;
use crate::{Error, PackageError};

/// Fails if the package's own registry would lack its login, since some registries then answer with
/// the public package.
pub(super) fn sources(config: &Config, spec: &PackageSpec) -> Result<Sources, Error> {
    if let PackageSpec::Git(_) = spec
        && let Some(forbidden) = config.get("allow-git").filter(|setting| setting.value == "none")
    {
        return Err(forbidden.unsupported());
    }
    let own = registry_of(config, spec);
    let mut sources = Sources {
        may_be_public: own.is_none_or(|own| Ecosystem::Npm.is_public_registry(&own.value)),
        cooldown: own_cooldown(config).map(|setting| cooldown::describe(&setting.key, setting)),
        notes: config.notes.clone(),
        local_influence: config.local_proxy.clone(),
        ..Sources::default()
    };
    // The user's own scopes for other packages are left out: they are no news, and may be many.
    let local = config.settings.iter().filter(|setting| {
        setting.set_by.is_local
            && keys::names_registry(&setting.key)
            && setting.value != NO_REGISTRY
    });
    for setting in own.into_iter().chain(config.get("registry")).chain(local) {
        sources.add(Ecosystem::Npm, keys::scope_of(&setting.key), setting);
    }

    for Withheld { host, set_by, reason } in &config.withheld {
        let error = PackageError::LoginWithheld {
            host: host.clone(),
            set_by: set_by.name.clone(),
            reason: *reason,
        };
        if !sources.may_be_public && own.is_some_and(|own| host_of(&own.value) == *host) {
            return Err(error.into());
        }
        let note = error.to_string();
        if !sources.notes.contains(&note) {
            sources.notes.push(note);
        }
    }
    Ok(sources)
}

/// `None` if no setting names a registry for the package.
fn registry_of<'a>(config: &'a Config, spec: &PackageSpec) -> Option<&'a Setting> {
    let of_scope =
        |scope: &str| config.get(&format!("@{}:registry", scope.trim_start_matches('@')));
    let scope = spec.in_registry().and_then(|package| package.name.split_once('/'));
    let own = scope.and_then(|(scope, _)| of_scope(scope));
    own.or_else(|| of_scope(&config.get("scope")?.value)).or_else(|| config.get("registry"))
}

fn own_cooldown(config: &Config) -> Option<&Setting> {
    config.get("before").or_else(|| config.get("min-release-age")).filter(|setting| setting.is_on())
}

/// Returns npm's `before`, which npm 10 knows too, unlike `min-release-age`.
pub(super) fn newest_allowed(
    config: &Config,
    runner: &RunnerContext,
) -> Result<Option<String>, Error> {
    let cutoff = cooldown::cutoff(runner.min_release_age);
    let Some(setting) = own_cooldown(config) else {
        return Ok(cutoff.as_ref().map(Timestamp::to_string));
    };
    let own = match &*setting.key {
        "before" => setting.value.clone(),
        _ => cooldown::days_ago(&setting.value).ok_or_else(|| setting.unsupported())?.to_string(),
    };
    match cutoff {
        Some(cutoff) => {
            Ok(Some(cooldown::stricter(&own, cutoff).ok_or_else(|| setting.unsupported())?))
        }
        None => Ok(Some(own)),
    }
}

/// The user's registries and logins, as one `.npmrc`.
pub(super) fn for_downloads(config: &Config, runner: &RunnerContext) -> Result<Settings, Error> {
    let mut settings = runner.network_settings();
    let mut text = String::new();
    for Setting { key, value, .. } in &config.settings {
        let is_replaced = key == "before" || key == "min-release-age";
        // An exception to npm's own cooldown would also be one to the policy's.
        let is_exception =
            key.starts_with("min-release-age-exclude") && !runner.min_release_age.is_zero();
        if is_replaced
            || is_exception
            || !matches!(keys::purpose_of(key), Some(Purpose::Login | Purpose::Download))
        {
            continue;
        }
        if keys::names_file(key) {
            settings.allow_if_path(value);
        }
        text.push_str(&format!("{key}={}\n", npmrc::quote(value)));
    }
    if let Some(before) = newest_allowed(config, runner)? {
        text.push_str(&format!("before={}\n", npmrc::quote(&before)));
    }
    settings.files.push((".npmrc", text));
    Ok(settings)
}

/// What package scripts get, which is no registry and no login. `headers` is a Node's folder,
/// which takes the place of `nodedir`.
pub(super) fn for_scripts(
    config: &Config,
    runner: &RunnerContext,
    headers: Option<&Path>,
) -> Settings {
    let mut settings = Settings::default();
    for Setting { key, value, set_by } in &config.settings {
        if keys::purpose_of(key) != Some(Purpose::Build) || (key == "nodedir" && headers.is_some())
        {
            continue;
        }
        let mut value = without_userinfo(value);
        if key == "nodedir" {
            let folder = runner.path(&value);
            value = folder.to_string_lossy().into_owned();
            // Scripts have the network, so a local setting opens no more to them than headers.
            settings.readable.push(if set_by.is_local {
                folder.join("include/node")
            } else {
                folder
            });
        } else if key == "python" && !set_by.is_local {
            settings.allow_if_path(&value);
        }
        settings.set_variable(format!("npm_config_{}", key.replace('-', "_")), value);
    }
    if let Some(folder) = headers.filter(|folder| folder.join("include/node/node.h").is_file()) {
        settings.set_variable("npm_config_nodedir", folder.to_string_lossy());
    }
    settings
}
