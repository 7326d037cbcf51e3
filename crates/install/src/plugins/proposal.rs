//! What the user is shown before a plugin is approved.

use std::fs;
use std::path::{Path, PathBuf};

use stockade_document::Problem;
use stockade_launch::{PluginLaunch, Preview, UserContext};
use stockade_manifest::plugin::FILE_NAME;
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::{Moment, Rules};
use stockade_store::{Error as StoreError, Plugin, Store, file};
use stockade_types::slug;

use super::VettedPlugin;
use super::copy::is_in_place;
use crate::Error;
use crate::error::NameOwner;
use crate::malware::{OnMalware, check_no_malware};
use crate::paths::manifest_at;

/// A plugin that the user is asked to approve.
pub struct Proposal {
    /// The plugin, as it was read from the folder that the user named.
    pub plugin: Plugin,
    /// The path that the plugin will have in the plugins' folder.
    pub destination: PathBuf,
    pub preview: Preview,
}

impl Proposal {
    /// Reads the plugin at `path`, which is a plugin's folder or its manifest.
    pub fn of(user: &UserContext, rules: &Rules, path: &Path) -> Result<Self, Error> {
        let path = user.directory.join(path);
        check_not_an_addon(&path)?;
        let folder = if path.is_file() { path.parent().unwrap_or(&path) } else { &path };
        let plugin = Plugin::read(folder)?;
        let contains = |other: &Path| other.starts_with(&plugin.folder);
        if contains(&user.home) || contains(&user.store.plugins_root()) {
            return Err(Error::PluginFolderTooBroad(plugin.folder));
        }
        let destination = choose_destination(&user.store, &plugin)?;
        let preview = PluginLaunch { user, rules, plugin: &plugin }.preview()?;
        Ok(Self { plugin, destination, preview })
    }

    /// Whether the plugin is in the plugins' folder already, and so needs no copying.
    pub fn is_in_place(&self) -> bool {
        is_in_place(&self.plugin, &self.destination)
    }

    /// Lists the relative links that will lead elsewhere, or nowhere, once the folder is copied.
    pub fn links_leading_out(&self) -> Vec<PathBuf> {
        if self.is_in_place() {
            return Vec::new();
        }
        let root = &self.plugin.folder;
        let mut links = Vec::new();
        let mut folders = vec![root.clone()];
        while let Some(folder) = folders.pop() {
            for path in file::entries(&folder) {
                if let Ok(target) = fs::read_link(&path) {
                    if target.is_relative() && !file::resolve(&path).starts_with(root) {
                        links.push(path);
                    }
                } else if path.is_dir() {
                    folders.push(path);
                }
            }
        }
        links
    }

    /// Applies the rules that apply to addons too.
    pub fn vet(
        self,
        user: &UserContext,
        rules: &Rules,
        on_malware: OnMalware,
    ) -> Result<VettedPlugin, Error> {
        let manifest = &self.plugin.manifest;
        self.check_name_is_free(&user.store, rules)?;
        PluginLaunch { user, rules, plugin: &self.plugin }.admit()?;
        rules.check_source(&manifest.version, &Provenance::of_plugin(&manifest.name))?;
        rules.check_findings(&self.preview.findings, Moment::Install)?;
        if on_malware == OnMalware::Refuse {
            check_no_malware(&self.preview.findings)?;
        }
        Ok(VettedPlugin::new(self.plugin, self.destination))
    }

    fn check_name_is_free(&self, store: &Store, rules: &Rules) -> Result<(), Error> {
        let name = self.plugin.manifest.name.slug();
        if rules.config.gateway.entries.iter().any(|addon| slug(&addon.name) == name) {
            return Err(Error::NameTaken { name, by: NameOwner::Addon });
        }
        // By renaming itself, a plugin could otherwise replace the approval of another plugin, and
        // so switch off that plugin's blocking hook.
        for (approved_name, approval) in store.approvals()? {
            if slug(&approved_name) == name && approval.entry != self.destination {
                return Err(Error::NameTaken { name, by: NameOwner::AnotherPlugin });
            }
        }
        Ok(())
    }
}

/// Fails if the path leads to a manifest, but not to a plugin's manifest.
fn check_not_an_addon(path: &Path) -> Result<(), StoreError> {
    if let Some(manifest) = manifest_at(path)
        && manifest.is_file()
        && !manifest.ends_with(FILE_NAME)
        && !path.join(FILE_NAME).exists()
    {
        let problem = Problem::new(format!("a plugin's manifest is named {FILE_NAME}"))
            .with_hint("for an addon, use `stockade addon add`");
        return Err(StoreError::invalid(&manifest)(problem));
    }
    Ok(())
}

/// Chooses a plugin's path in the plugins' folder: where the plugin is already, or else where a
/// plugin of that name was approved, or else a new folder with the plugin's name.
fn choose_destination(store: &Store, plugin: &Plugin) -> Result<PathBuf, StoreError> {
    let root = store.plugins_root();
    let name = &plugin.manifest.name;
    let current = file::entries(&root).into_iter().find(|path| is_in_place(plugin, path));
    let approved = store.approvals()?.remove(name.as_str()).map(|approval| approval.entry);
    Ok(current.or(approved).unwrap_or_else(|| root.join(name)))
}
