//! The plugins' folders, and the approvals, which are kept where no plugin can write.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_diagnostics::explain;
use stockade_document::{Problem, check_format};
use stockade_manifest::plugin::{FILE_NAME, PluginManifest};
use stockade_types::{Globs, Sha256Hash};

use crate::{Error, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approval {
    /// Its entry in the plugins' folder, and where that really is.
    pub entry: PathBuf,
    pub folder: PathBuf,
    pub manifest_sha256: Sha256Hash,
    pub enabled: bool,
    /// The matcher of its `pre_tool_call` hook, if it has one. Those calls are blocked while the
    /// hook cannot run, or spoiling the manifest would be a way past it.
    pub guards: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Approvals {
    format_version: u64,
    plugins: BTreeMap<String, Approval>,
}

/// A folder with a valid manifest.
#[derive(Debug, Clone, PartialEq)]
pub struct Plugin {
    /// A real path.
    pub folder: PathBuf,
    pub manifest: PluginManifest,
    pub manifest_bytes: Vec<u8>,
    pub warnings: Vec<Problem>,
}

/// What is known of one name.
#[derive(Debug, Clone)]
pub struct FoundPlugin {
    pub name: String,
    pub entry: PathBuf,
    /// The error says why it cannot be read.
    pub plugin: Result<Plugin, String>,
    pub approval: Option<Approval>,
}

impl Plugin {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let (folder, path) = (file::resolve(folder), folder.join(FILE_NAME));
        let manifest_bytes = file::read(&path, stockade_manifest::MAX_MANIFEST_BYTES)?;
        let (manifest, warnings) =
            PluginManifest::parse(&manifest_bytes).map_err(Error::invalid(&path))?;
        Ok(Self { folder, manifest, manifest_bytes, warnings })
    }

    pub fn manifest_is_unchanged(&self) -> bool {
        file::read(&self.folder.join(FILE_NAME), stockade_manifest::MAX_MANIFEST_BYTES)
            .is_ok_and(|now| now == self.manifest_bytes)
    }
}

impl FoundPlugin {
    /// The error continues a sentence that starts with the plugin's name.
    pub fn approved(&self) -> Result<&Plugin, String> {
        let plugin = self.plugin.as_ref().map_err(|why| format!("cannot be read: {why}"))?;
        let review = format!("`stockade plugin enable {}` shows it for approval", self.name);
        match &self.approval {
            None => Err(format!("is not approved ({review})")),
            Some(approval)
                if approval.folder == plugin.folder
                    && approval.manifest_sha256 == Sha256Hash::of(&plugin.manifest_bytes) =>
            {
                Ok(plugin)
            }
            Some(_) => Err(format!("has changed its manifest since it was approved ({review})")),
        }
    }

    /// The calls that are blocked because its guard is wanted and cannot run, and why it cannot.
    pub fn broken_guard(&self) -> Option<(Globs, String)> {
        let matcher =
            self.approval.as_ref().filter(|approval| approval.enabled)?.guards.as_ref()?;
        Some((Globs::parse(matcher).unwrap_or_default(), self.approved().err()?))
    }

    pub fn is_disabled(&self) -> bool {
        self.approval.as_ref().is_some_and(|approval| !approval.enabled)
    }
}

impl Store {
    pub fn plugins_root(&self) -> PathBuf {
        self.named_plugins.clone().unwrap_or_else(|| self.config_dir.join("plugins"))
    }

    /// Every approved plugin, and every other folder in the root, by name.
    pub fn plugins(&self) -> Result<Vec<FoundPlugin>, Error> {
        let read = |entry: &Path| Plugin::read(entry).map_err(|error| explain(&error));
        let approved = self.approvals()?.into_iter().map(|(name, approval)| FoundPlugin {
            name,
            plugin: read(&approval.entry),
            entry: approval.entry.clone(),
            approval: Some(approval),
        });
        let mut found: Vec<_> = approved.collect();
        for entry in file::entries(&self.plugins_root()) {
            let own_name = entry.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if own_name.starts_with('.')
                || !entry.join(FILE_NAME).exists()
                || found.iter().any(|f| f.entry == entry)
            {
                continue;
            }
            let plugin = read(&entry);
            let name = plugin.as_ref().map_or(own_name, |plugin| plugin.manifest.name.to_string());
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
        let Some(found) = file::read_json::<Approvals>(&path, repair)? else {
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
            &Approvals { format_version: FORMAT_VERSION, plugins },
        )
    }
}
