//! Adds, approves and removes plugins.

use std::fs;
use std::path::{Path, PathBuf};

use stockade_document::Problem;
use stockade_launch::{PluginLaunch, Preview, UserContext, remove_tree};
use stockade_manifest::plugin::{FILE_NAME, Hook};
use stockade_policy::provenance::Provenance;
use stockade_policy::rules::{Moment, Rules};
use stockade_store::{Approval, Error as StoreError, FoundPlugin, Plugin, file};
use stockade_types::{Sha256Hash, slug};

use crate::Error;
use crate::paths::manifest_in;

const MOST_ENTRIES: usize = 200_000;
const LARGEST_BYTES: u64 = 2 << 30;

/// A plugin that the user is asked to approve.
pub struct Proposal {
    /// Where it is read from.
    pub plugin: Plugin,
    /// Where it will be, in the plugins' folder.
    pub entry: PathBuf,
    pub preview: Preview,
}

impl Proposal {
    /// `path` is a plugin's folder or its manifest.
    pub fn of(user: &UserContext, rules: &Rules, path: &Path) -> Result<Self, Error> {
        let path = user.directory.join(path);
        if let Some(other) = manifest_in(&path).filter(|other| {
            other.is_file() && !other.ends_with(FILE_NAME) && !path.join(FILE_NAME).exists()
        }) {
            let problem = Problem::new(format!("a plugin's manifest is named {FILE_NAME}"))
                .with_hint("for an addon, use `stockade addon add`");
            return Err(StoreError::invalid(&other)(problem).into());
        }
        let folder = if path.is_file() { path.parent().unwrap_or(&path) } else { &path };
        let (plugin, root) = (Plugin::read(folder)?, user.store.plugins_root());
        if user.home.starts_with(&plugin.folder) || root.starts_with(&plugin.folder) {
            let problem =
                Problem::new(format!("`{}` holds far more than a plugin", plugin.folder.display()));
            return Err(problem.with_hint("give the plugin a folder of its own").into());
        }
        let in_place =
            file::entries(&root).into_iter().find(|entry| file::resolve(entry) == plugin.folder);
        let approved =
            user.store.approvals()?.remove(plugin.manifest.name.as_str()).map(|old| old.entry);
        let entry = in_place.or(approved).unwrap_or_else(|| root.join(&plugin.manifest.name));
        let preview = PluginLaunch { user, rules, plugin: &plugin }.preview()?;
        Ok(Self { plugin, entry, preview })
    }

    /// The links that will lead elsewhere, or nowhere, once the folder has been copied.
    pub fn links_leading_out(&self) -> Vec<PathBuf> {
        let (mut found, mut folders) = (Vec::new(), vec![self.plugin.folder.clone()]);
        while let Some(folder) = folders.pop().filter(|_| !self.is_in_place()) {
            for entry in file::entries(&folder) {
                match fs::read_link(&entry) {
                    Ok(target) if target.is_absolute() => {}
                    Ok(_) if file::resolve(&entry).starts_with(&self.plugin.folder) => {}
                    Ok(_) => found.push(entry),
                    Err(_) => folders.extend(entry.is_dir().then_some(entry)),
                }
            }
        }
        found
    }

    pub fn is_in_place(&self) -> bool {
        file::resolve(&self.entry) == self.plugin.folder
    }

    /// The gate that addons pass. `force` lets a malware finding through.
    pub fn vet(
        self,
        user: &UserContext,
        rules: &Rules,
        force: bool,
    ) -> Result<VettedPlugin, Error> {
        let manifest = &self.plugin.manifest;
        let name = slug(&manifest.name);
        if rules.config.gateway.entries.iter().any(|addon| slug(&addon.name) == name) {
            return Err(Error::NameTaken { name, by: "an addon" });
        }
        // By renaming itself, a plugin could otherwise take over a guard's approval.
        let approvals = user.store.approvals()?;
        if approvals.iter().any(|(other, old)| slug(other) == name && old.entry != self.entry) {
            return Err(Error::NameTaken { name, by: "another plugin" });
        }
        PluginLaunch { user, rules, plugin: &self.plugin }.admit()?;
        rules.check_source(&manifest.version, &Provenance::of_plugin(&manifest.name))?;
        rules.check_findings(&self.preview.findings, Moment::Install)?;
        Error::unless_forced(&self.preview.findings, force)?;
        Ok(VettedPlugin(self))
    }
}

pub struct VettedPlugin(Proposal);

impl VettedPlugin {
    /// Copies it into the plugins' folder, unless it is there, and approves the manifest that was shown.
    pub fn install(self, user: &UserContext) -> Result<PathBuf, Error> {
        let (is_in_place, Proposal { plugin, entry, .. }) = (self.0.is_in_place(), self.0);
        let (store, root) = (user.store.lock()?, user.store.plugins_root());
        let mut approvals = store.approvals()?;
        // Holds the copy, and then what that replaced. Dropping it deletes whichever it has.
        let mut _aside = None;
        if !is_in_place {
            file::create_private_dir(&root)?;
            let aside = tempfile::Builder::new().prefix(".adding-").tempdir_in(&root);
            let aside =
                _aside.insert(aside.map_err(StoreError::io("create a folder in", &root))?).path();
            copy_tree(&plugin.folder, &aside.join("new"))?;
            let manifest = aside.join("new").join(FILE_NAME);
            file::remove_if_present(&manifest)
                .and_then(|()| file::write(&manifest, &plugin.manifest_bytes))?;
            let _ = fs::rename(&entry, aside.join("old"));
            fs::rename(aside.join("new"), &entry).map_err(StoreError::io("replace", &entry))?;
        }
        approvals.retain(|_, other| other.entry != entry);
        let approval = Approval {
            folder: file::resolve(&entry),
            entry: entry.clone(),
            manifest_sha256: Sha256Hash::of(&plugin.manifest_bytes),
            enabled: true,
            guards: plugin.manifest.hooks.get(&Hook::PreToolCall).map(|hook| hook.matcher.text()),
        };
        approvals.insert(plugin.manifest.name.to_string(), approval);
        store.save_approvals(approvals)?;
        Ok(entry)
    }
}

/// Links are copied as links, so that nothing from outside the folder comes along.
fn copy_tree(from: &Path, to: &Path) -> Result<(), Error> {
    let (mut folders, mut entries, mut bytes) = (vec![(from.to_owned(), to.to_owned())], 0, 0);
    while let Some((from, to)) = folders.pop() {
        file::create_private_dir(&to)?;
        for entry in fs::read_dir(&from).map_err(StoreError::io("list", &from))? {
            let entry = entry.map_err(StoreError::io("list", &from))?;
            let (source, target) = (entry.path(), to.join(entry.file_name()));
            let found = entry.metadata().map_err(StoreError::io("read", &source))?;
            (entries, bytes) = (entries + 1, bytes + found.len());
            if entries > MOST_ENTRIES || bytes > LARGEST_BYTES {
                return Err(Problem::new(
                    "the plugin is past the limit of 2 GiB, or of 200,000 entries",
                )
                .into());
            }
            if found.is_symlink() {
                let link = fs::read_link(&source)
                    .and_then(|leads_to| std::os::unix::fs::symlink(leads_to, &target));
                link.map_err(StoreError::io("copy", &source))?;
            } else if found.is_file() {
                fs::copy(&source, &target).map_err(StoreError::io("copy", &source))?;
            } else if found.is_dir() && entry.file_name() != ".git" {
                folders.push((source, target));
            }
        }
    }
    Ok(())
}

pub fn find(user: &UserContext, name: &str) -> Result<FoundPlugin, Error> {
    let mut all = user.store.plugins()?;
    match all
        .iter()
        .position(|found| found.name == name)
        .or_else(|| all.iter().position(|found| slug(&found.name) == slug(name)))
    {
        Some(at) => Ok(all.swap_remove(at)),
        None => {
            let closest = stockade_diagnostics::text::closest(
                name,
                all.iter().map(|found| found.name.as_str()),
            );
            Err(Error::NoPlugin { name: name.to_owned(), closest: closest.map(str::to_owned) })
        }
    }
}

pub fn set_enabled(user: &UserContext, name: &str, enabled: bool) -> Result<(), Error> {
    let store = user.store.lock()?;
    let mut approvals = store.approvals()?;
    approvals.entry(name.to_owned()).and_modify(|approval| approval.enabled = enabled);
    Ok(store.save_approvals(approvals)?)
}

/// A folder that is only linked into the plugins' folder is left where it is.
pub fn remove(user: &UserContext, found: &FoundPlugin) -> Result<(), Error> {
    let store = user.store.lock()?;
    let mut approvals = store.approvals()?;
    approvals.remove(&found.name);
    store.save_approvals(approvals)?;
    match found.entry.is_symlink() {
        true => Ok(file::remove_if_present(&found.entry)?),
        false => Ok(remove_tree(&found.entry).map_err(StoreError::io("delete", &found.entry))?),
    }
}
