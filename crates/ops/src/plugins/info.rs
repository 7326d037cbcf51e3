//! Queries about plugins.

use std::path::PathBuf;

use stockade_diagnostics::{explain, text};
use stockade_install::plugins::{self, Proposal};
use stockade_launch::{PluginLaunch, Preview};
use stockade_manifest::plugin::{Command, Hook, PluginManifest};
use stockade_policy::rules::Rules;
use stockade_redact::Redactor;
use stockade_store::FoundPlugin;

use crate::context::Ops;
use crate::error::Error;

/// Whether a plugin runs. Each text says why it does not.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    Enabled,
    Disabled,
    NotInstalled,
    Invalid(String),
    Unapproved(String),
    Withheld(String),
}

impl Status {
    pub(crate) fn of(ops: &Ops, rules: &Rules, found: &FoundPlugin) -> Self {
        if found.is_disabled() {
            return Self::Disabled;
        }
        let plugin = match found.approved() {
            Ok(plugin) => plugin,
            Err(reason) if found.plugin.is_err() => return Self::Invalid(reason.to_string()),
            Err(reason) => return Self::Unapproved(reason.to_string()),
        };
        let launch = PluginLaunch { user: ops.user(), rules, plugin };
        match launch.admit() {
            Ok(()) => Self::Enabled,
            Err(refusal) => Self::Withheld(explain(&refusal)),
        }
    }

    pub fn label(&self) -> &'static str {
        match self {
            Self::Enabled => "enabled",
            Self::Disabled => "disabled",
            Self::NotInstalled => "not installed",
            Self::Invalid(_) => "invalid",
            Self::Unapproved(_) => "unapproved",
            Self::Withheld(_) => "withheld",
        }
    }

    /// Why the plugin does not run, unless that is the user's own choice.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Self::Enabled | Self::Disabled | Self::NotInstalled => None,
            Self::Invalid(reason) | Self::Unapproved(reason) | Self::Withheld(reason) => {
                Some(reason)
            }
        }
    }
}

pub struct Listing {
    pub are_confined: bool,
    pub plugins: Vec<Listed>,
}

pub struct Listed {
    pub name: String,
    /// `None` if the manifest cannot be read.
    pub manifest: Option<PluginManifest>,
    pub status: Status,
}

pub fn list(ops: &Ops) -> Result<Listing, Error> {
    let rules = ops.rules()?;
    let describe = |found: FoundPlugin| Listed {
        status: Status::of(ops, &rules, &found),
        name: found.name,
        manifest: found.plugin.ok().map(|plugin| plugin.manifest),
    };
    let plugins = ops.store().plugins()?.into_iter().map(describe).collect();
    Ok(Listing { are_confined: rules.confines_plugins(), plugins })
}

/// The names alone, which can be read while the rules are broken.
pub fn names(ops: &Ops) -> Result<Vec<String>, Error> {
    Ok(ops.store().plugins()?.into_iter().map(|found| found.name).collect())
}

pub struct Info {
    pub manifest: PluginManifest,
    pub folder: PathBuf,
    pub preview: Preview,
    pub status: Status,
}

/// `typed` is an installed plugin's name, or else a folder.
pub fn info(ops: &Ops, typed: &str) -> Result<Info, Error> {
    let rules = ops.rules()?;
    let (path, status) = locate(ops, &rules, typed)?;
    let Proposal { plugin, preview, .. } = Proposal::of(ops.user(), &rules, &path)?;
    Ok(Info { manifest: plugin.manifest, folder: plugin.folder, preview, status })
}

fn locate(ops: &Ops, rules: &Rules, typed: &str) -> Result<(PathBuf, Status), Error> {
    let as_folder = (PathBuf::from(typed), Status::NotInstalled);
    if typed.contains('/') {
        return Ok(as_folder);
    }
    match plugins::find(ops.user(), typed) {
        Ok(found) => Ok((found.entry.clone(), Status::of(ops, rules, &found))),
        Err(_) if ops.user().directory.join(typed).exists() => Ok(as_folder),
        Err(error) => Err(error.into()),
    }
}

pub struct HookUsers {
    pub hook: Hook,
    /// The enabled plugins that have the hook.
    pub plugins: Vec<String>,
}

pub fn hooks(ops: &Ops) -> Result<Vec<HookUsers>, Error> {
    let mut enabled = list(ops)?.plugins;
    enabled.retain(|plugin| plugin.status == Status::Enabled);
    let users_of = |hook: Hook| {
        let has_hook = |plugin: &&Listed| {
            plugin.manifest.as_ref().is_some_and(|manifest| manifest.hooks.contains_key(&hook))
        };
        let plugins = enabled.iter().filter(has_hook).map(|plugin| plugin.name.clone()).collect();
        HookUsers { hook, plugins }
    };
    Ok(Hook::ALL.into_iter().map(users_of).collect())
}

/// A plugin's command for a screen, with whatever looks like a secret masked.
pub fn masked_command_line(command: &Command) -> String {
    let line = text::command_line(command.words.iter().map(String::as_str));
    Redactor::default().text(&line).into_owned()
}
