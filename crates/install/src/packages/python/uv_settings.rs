//! Gives a job the flags, the variables and the `uv.toml` that uvx would have had.

use serde_json::{Map, Value, json};
use stockade_store::{file, to_toml_text};

use super::index::{
    Index, UV_CREDENTIALS, is_login_variable, locate, normalise_key, read_constraints,
};
use super::logins::LoginGuard;
use super::uv_config::{self, ConfigFile, merge_below, text_of};
use super::uv_cooldown::PolicyCooldown;
use super::uv_indexes::{Indexes, Role, role_of, split_name};
use crate::Error;
use crate::packages::cooldown;
use crate::packages::runner_context::{RunnerContext, Setter, Setting};
use crate::packages::settings::Settings;

/// The variables that are passed on as they are, without their `UV_`.
const PLAIN_VARIABLES: &[&str] = &[
    "index-strategy",
    "resolution",
    "prerelease",
    "fork-strategy",
    "torch-backend",
    "native-tls",
    "system-certs",
    "insecure-host",
    "http-timeout",
    "http-retries",
    "no-build",
    "no-build-package",
    "no-binary",
    "no-binary-package",
];
const UNSUPPORTED: &[&str] = &["offline", "build-constraint", "no-build-isolation"];
const CLIENT_CERTIFICATE: &str = "SSL_CLIENT_CERT";
/// The variables for the files of constraints and of overrides, with each file in the job's home.
pub(super) const CONSTRAINTS: (&str, &str) = ("UV_CONSTRAINT", "constraints.txt");
pub(super) const OVERRIDES: (&str, &str) = ("UV_OVERRIDE", "overrides.txt");

struct Builder<'a> {
    runner: &'a RunnerContext,
    settings: Settings,
    guard: LoginGuard,
    indexes: Indexes,
    /// The indexes in flags and variables, as keys of a `uv.toml`. Given as flags, `uv pip` would ask
    /// them in another order than uvx does.
    given_indexes: Map<String, Value>,
    /// The `exclude-newer` with the highest precedence.
    own_cooldown: Option<Setting>,
    policy: PolicyCooldown,
    constraints: String,
    overrides: String,
    local_influence: Option<Setter>,
}

pub(super) fn read(runner: &RunnerContext) -> Result<Index, Error> {
    let files = uv_config::read(runner)?;
    let local_file = files.iter().find(|file| file.set_by.is_local && !file.keys.is_empty());
    let file_with_proxy = files
        .iter()
        .find(|file| file.set_by.is_local && file.keys.keys().any(|key| key.contains("proxy")));
    let mut builder = Builder {
        runner,
        settings: runner.network_settings(),
        guard: LoginGuard::new(
            runner.local_proxy().or(file_with_proxy.map(|file| file.set_by.clone())),
        ),
        indexes: Indexes::default(),
        given_indexes: Map::new(),
        own_cooldown: None,
        policy: PolicyCooldown(cooldown::cutoff(runner.min_release_age)),
        constraints: String::new(),
        overrides: String::new(),
        local_influence: local_file.map(|file| file.set_by.clone()),
    };

    for flag in &runner.flags {
        builder.add_flag(flag)?;
    }
    let variables = runner.variables();
    for variable in &variables {
        builder.add_variable(variable)?;
    }
    let mut merged = std::mem::take(&mut builder.given_indexes);
    for mut file in files {
        builder.add_file(&mut file)?;
        merge_below(&mut merged, file.keys);
    }
    builder.settings.files.push(("uv.toml", to_toml_text(&Value::Object(merged))));
    for variable in &variables {
        builder.add_login(variable)?;
    }
    builder.finish()
}

impl Builder<'_> {
    fn add_flag(&mut self, flag: &Setting) -> Result<(), Error> {
        let value = match &*flag.key {
            "config-file" | "no-config" => return Ok(()),
            "no-index" | "native-tls" => {
                self.settings.flags.push(format!("--{}", flag.key));
                return Ok(());
            }
            "constraints" | "overrides" => return self.add_requirements(flag, &flag.value),
            "exclude-newer" => {
                self.own_cooldown = Some(flag.clone());
                return Ok(());
            }
            "exclude-newer-package" => {
                let (package, limit) =
                    flag.value.split_once('=').ok_or_else(|| flag.unsupported())?;
                format!("{package}={}", self.policy.stricter(flag, limit)?)
            }
            key => match role_of(key) {
                Some(role) => {
                    self.add_indexes(flag, key, role);
                    return Ok(());
                }
                None => flag.value.clone(),
            },
        };
        self.settings.flags.push(format!("--{}={value}", flag.key));
        Ok(())
    }

    fn add_variable(&mut self, variable: &Setting) -> Result<(), Error> {
        let Some(key) = variable.key.strip_prefix("UV_").map(normalise_key) else { return Ok(()) };
        // A flag replaces its variable.
        if self.runner.flag(&key).or_else(|| self.runner.flag(&format!("{key}s"))).is_some() {
            return Ok(());
        }
        // In an entry, that file's variables are meant for the server.
        let names_entrys_env_file = key == "env-file" && variable.set_by.is_local;
        if names_entrys_env_file || (UNSUPPORTED.contains(&&*key) && variable.is_on()) {
            return Err(variable.unsupported());
        }
        if let Some(role) = role_of(&key) {
            self.add_indexes(variable, &key, role);
        } else if PLAIN_VARIABLES.contains(&&*key) {
            self.settings.set_variable(&variable.key, &variable.value);
        } else if key == "exclude-newer" {
            self.own_cooldown = Some(variable.clone());
        } else if key == "constraint" || key == "override" {
            for path in variable.value.split_whitespace() {
                self.add_requirements(variable, path)?;
            }
        }
        Ok(())
    }

    /// Adds the indexes in a flag or a variable. `key` is the flag's name.
    fn add_indexes(&mut self, setting: &Setting, key: &str, role: Role) {
        let separator = if key == "find-links" { ',' } else { ' ' };
        let value = self.guard.pass(setting).unwrap_or_default();
        for written in value.split(separator).map(str::trim).filter(|written| !written.is_empty()) {
            let (name, location) = split_name(written);
            let location = locate(&mut self.settings, location, |path| self.runner.path(path));
            let (config_key, config_value) = match key {
                "index" | "default-index" => {
                    let mut index = json!({ "url": location, "default": role == Role::Default });
                    if let Some(name) = name {
                        index["name"] = name.into();
                    }
                    ("index", json!([index]))
                }
                "index-url" => (key, json!(location)),
                _ => (key, json!([location])),
            };
            merge_below(
                &mut self.given_indexes,
                Map::from_iter([(config_key.to_owned(), config_value)]),
            );
            self.indexes.add(name, role, Setting { value: location, ..setting.clone() });
        }
    }

    fn add_requirements(&mut self, setting: &Setting, path: &str) -> Result<(), Error> {
        let text = read_constraints(self.runner, setting, path)?;
        if setting.key.to_lowercase().contains("override") {
            self.overrides.push_str(&text);
        } else {
            self.constraints.push_str(&text);
        }
        Ok(())
    }

    /// Notes what a file says, and rewrites its values for the job.
    fn add_file(&mut self, config: &mut ConfigFile) -> Result<(), Error> {
        let ConfigFile { folder, set_by, keys } = config;
        let setting = |key: &str, value: &Value| Setting {
            key: key.to_owned(),
            value: text_of(value),
            set_by: set_by.clone(),
        };
        if let Some(limit) = keys.remove("exclude-newer") {
            self.own_cooldown.get_or_insert(setting("exclude-newer", &limit));
        }
        for (key, value) in keys {
            if UNSUPPORTED.contains(&&**key) && *value == true {
                return Err(setting(key, value).unsupported());
            }
            self.policy.tighten_exceptions(&setting(key, value), value)?;
            let Some(role) = role_of(key) else { continue };
            for index in items_of(value) {
                let name = index["name"].as_str().map(str::to_owned);
                let role = if index["default"] == true {
                    Role::Default
                } else if index["explicit"] == true {
                    Role::Explicit
                } else {
                    role
                };
                let location = if index.is_object() { &mut index["url"] } else { index };
                let written = self.guard.pass(&setting(key, location)).unwrap_or_default();
                *location =
                    locate(&mut self.settings, &written, |path| file::resolve(&folder.join(path)))
                        .into();
                self.indexes.add(name.as_deref(), role, setting(key, location));
            }
        }
        Ok(())
    }

    fn add_login(&mut self, variable: &Setting) -> Result<(), Error> {
        let is_certificate = variable.key == CLIENT_CERTIFICATE;
        let is_index_login =
            variable.key.starts_with("UV_INDEX_") && is_login_variable(&variable.key);
        if !is_certificate && !is_index_login {
            return Ok(());
        }
        self.indexes.check_login(variable, self.runner)?;
        let Some(mut value) = self.guard.pass(variable) else { return Ok(()) };
        if is_certificate {
            // A client certificate is shown to every index that asks for one.
            if self.indexes.sources().redirected_by().is_some() {
                return Err(variable.unsupported());
            }
            value = locate(&mut self.settings, &value, |path| self.runner.path(path));
        }
        self.settings.set_variable(&variable.key, value);
        Ok(())
    }

    fn finish(mut self) -> Result<Index, Error> {
        let mut sources = self.indexes.sources();
        sources.local_influence = self.local_influence.take();
        let mut limit = self.policy.0.map(|cutoff| cutoff.to_string());
        if let Some(own) = self.own_cooldown.as_ref().filter(|own| own.value != "false") {
            sources.cooldown = Some(cooldown::describe("exclude-newer", own));
            limit = Some(self.policy.stricter(own, &own.value)?);
        }
        if let Some(limit) = &limit {
            self.settings.flags.push(format!("--exclude-newer={limit}"));
        }

        for ((variable, name), text) in
            [(CONSTRAINTS, self.constraints), (OVERRIDES, self.overrides)]
        {
            if !text.is_empty() {
                self.settings.set_variable(variable, format!("~/{name}"));
                self.settings.files.push((name, text));
            }
        }
        let credentials = self.guard.read(&self.runner.user.home.join(UV_CREDENTIALS))?;
        self.settings.files.push((UV_CREDENTIALS, credentials));
        self.guard.finish(self.runner, &mut self.settings, &mut sources)?;
        Ok(Index { settings: self.settings, sources, has_cooldown: limit.is_some() })
    }
}

/// A key that names indexes holds either one or a list.
fn items_of(value: &mut Value) -> &mut [Value] {
    match value {
        Value::Array(items) => items,
        one => std::slice::from_mut(one),
    }
}
