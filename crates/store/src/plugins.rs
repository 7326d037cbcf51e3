//! The plugins' folders, and the approvals, which are kept where no plugin can write.

use std::collections::BTreeMap;
use std::fmt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stockade_diagnostics::explain;
use stockade_document::{Problem, check_format};
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_manifest::plugin::{FILE_NAME, PluginManifest};
use stockade_types::{Globs, Sha256Hash};

use crate::{Error, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// The plugin's path in the folder of plugins, which may be a link.
    pub entry: PathBuf,
    /// The real path that `entry` led to when the plugin was approved.
    pub folder: PathBuf,
    pub manifest_sha256: Sha256Hash,
    pub enabled: bool,
    /// The matcher of the plugin's blocking hook, if it has such a hook. While the hook cannot run,
    /// the matching calls are blocked. Otherwise, damaging the manifest would be a way past the
    /// hook.
    #[serde(rename = "guards")]
    pub blocking_hook_matcher: Option<String>,
    /// Whether Stockade copied the folder there. Release 0.1.0 did not record this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied: Option<bool>,
}

impl Approval {
    /// Whether the folder is Stockade's copy, and not one that the user has put in place.
    pub fn is_copy(&self) -> bool {
        // A copy has a private folder and manifest, and never a `.git`.
        let is_private = |path: &Path| path.metadata().is_ok_and(|it| it.mode() & 0o077 == 0);
        self.copied.unwrap_or_else(|| {
            is_private(&self.entry)
                && is_private(&self.entry.join(FILE_NAME))
                && !self.entry.join(".git").exists()
        })
    }
}

#[derive(Serialize, Deserialize)]
struct ApprovalsFile {
    format_version: u64,
    plugins: BTreeMap<String, Approval>,
}

/// A folder with a valid manifest.
#[derive(Clone, PartialEq)]
pub struct Plugin {
    /// The folder's real path.
    pub folder: PathBuf,
    pub manifest: PluginManifest,
    pub manifest_bytes: Vec<u8>,
    pub warnings: Vec<Problem>,
}

/// A plugin that is approved, or that has a folder among the plugins, whether or not it can run.
#[derive(Debug, Clone)]
pub struct FoundPlugin {
    pub name: String,
    pub entry: PathBuf,
    pub plugin: Result<Plugin, UnreadablePlugin>,
    pub approval: Option<Approval>,
}

/// Why a plugin's manifest could not be read. The message includes the causes and the hint.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{}", explain(.0.as_ref()))]
pub struct UnreadablePlugin(Arc<Error>);

/// Why a plugin may not run. The caller puts the plugin's name before the message.
#[derive(Debug, Clone, thiserror::Error)]
pub enum UnusablePlugin {
    #[error("cannot be read: {0}")]
    Unreadable(UnreadablePlugin),
    #[error("is not approved (`stockade plugin enable {name}` shows it for approval)")]
    NotApproved { name: String },
    /// The manifest differs from the approved one, or is now in another folder.
    #[error(
        "has changed its manifest since it was approved \
         (`stockade plugin enable {name}` shows it for approval)"
    )]
    Changed { name: String },
}

impl Plugin {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE_NAME);
        let folder = file::resolve(folder);
        let manifest_bytes = file::read(&path, MAX_MANIFEST_BYTES)?;
        let (manifest, warnings) =
            PluginManifest::parse(&manifest_bytes).map_err(Error::invalid(&path))?;
        Ok(Self { folder, manifest, manifest_bytes, warnings })
    }

    pub fn manifest_is_unchanged(&self) -> bool {
        file::read(&self.folder.join(FILE_NAME), MAX_MANIFEST_BYTES)
            .is_ok_and(|now| now == self.manifest_bytes)
    }
}

/// Leaves out the manifest's text, in which a command may hold a secret.
impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugin")
            .field("folder", &self.folder)
            .field("manifest", &self.manifest)
            .finish_non_exhaustive()
    }
}

impl FoundPlugin {
    /// Returns the plugin, if it is exactly as it was approved. It may still be disabled.
    pub fn approved(&self) -> Result<&Plugin, UnusablePlugin> {
        let plugin =
            self.plugin.as_ref().map_err(|reason| UnusablePlugin::Unreadable(reason.clone()))?;
        let Some(approval) = &self.approval else {
            return Err(UnusablePlugin::NotApproved { name: self.name.clone() });
        };
        let is_unchanged = approval.folder == plugin.folder
            && approval.manifest_sha256 == Sha256Hash::of(&plugin.manifest_bytes);
        if !is_unchanged {
            return Err(UnusablePlugin::Changed { name: self.name.clone() });
        }
        Ok(plugin)
    }

    /// If the plugin is enabled and its blocking hook cannot run, returns the calls that must be
    /// blocked and the reason why the hook cannot run.
    pub fn broken_blocking_hook(&self) -> Option<(Globs, UnusablePlugin)> {
        let approval = self.approval.as_ref()?;
        if !approval.enabled {
            return None;
        }
        // A matcher that cannot be parsed gives the default, which blocks every call.
        let blocked = Globs::parse(approval.blocking_hook_matcher.as_ref()?).unwrap_or_default();
        let reason = self.approved().err()?;
        Some((blocked, reason))
    }

    pub fn is_disabled(&self) -> bool {
        self.approval.as_ref().is_some_and(|approval| !approval.enabled)
    }
}

impl Store {
    pub fn plugins_root(&self) -> PathBuf {
        self.plugins_override.clone().unwrap_or_else(|| self.config_dir.join("plugins"))
    }

    /// Lists every approved plugin and every other plugin in the folder of plugins, sorted by name.
    pub fn plugins(&self) -> Result<Vec<FoundPlugin>, Error> {
        let mut found = Vec::new();
        for (name, approval) in self.approvals()? {
            let entry = approval.entry.clone();
            let plugin = read_found(&entry);
            found.push(FoundPlugin { name, entry, plugin, approval: Some(approval) });
        }
        for entry in file::entries(&self.plugins_root()) {
            let folder_name = entry.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let is_plugin = !folder_name.starts_with('.') && entry.join(FILE_NAME).exists();
            if !is_plugin || found.iter().any(|other| other.entry == entry) {
                continue;
            }
            let plugin = read_found(&entry);
            let name = match &plugin {
                Ok(plugin) => plugin.manifest.name.to_string(),
                Err(_) => folder_name,
            };
            if !found.iter().any(|other| other.name == name) {
                found.push(FoundPlugin { name, entry, plugin, approval: None });
            }
        }
        found.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(found)
    }

    pub fn approvals(&self) -> Result<BTreeMap<String, Approval>, Error> {
        let path = self.approvals_file();
        let repair = "correct the file, or delete it and approve each plugin again";
        let Some(found) = file::read_json::<ApprovalsFile>(&path, repair)? else {
            return Ok(BTreeMap::new());
        };
        check_format(found.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(found.plugins)
    }

    pub(crate) fn approvals_file(&self) -> PathBuf {
        self.data_dir.join("plugin-approvals.json")
    }
}

impl WriteLock<'_> {
    pub fn save_approvals(&self, plugins: BTreeMap<String, Approval>) -> Result<(), Error> {
        file::write_json(
            &self.approvals_file(),
            &ApprovalsFile { format_version: FORMAT_VERSION, plugins },
        )
    }
}

fn read_found(entry: &Path) -> Result<Plugin, UnreadablePlugin> {
    Plugin::read(entry).map_err(|error| UnreadablePlugin(Arc::new(error)))
}
