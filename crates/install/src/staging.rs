//! The folder of an install in progress, and the clearing of those that nothing refers to.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use stockade_launch::remove_tree;
use stockade_store::{Error, Receipt, Store, WriteLock, file};
use stockade_types::AddonName;

/// An install is made in its final place, since a virtual environment cannot be moved. It counts
/// only once the config names it. Until then its folder is locked, and deleted on drop.
pub(crate) struct Staging {
    store: Store,
    folder: PathBuf,
    /// The folders that did not exist before, innermost first.
    made: Vec<PathBuf>,
    is_kept: bool,
    _in_use: File,
}

impl Staging {
    pub(crate) fn create(store: &Store, addon: &AddonName) -> Result<Self, Error> {
        let parent = store.code_dir(addon);
        let around = parent.ancestors().chain(store.config_dir().ancestors());
        let mut made: Vec<_> = around.filter(|f| !f.exists()).map(Path::to_owned).collect();
        made.sort_by(|a, b| b.cmp(a));

        let _locked = store.lock()?;
        file::create_private_dir(&parent)?;
        let create = || {
            let folder = tempfile::Builder::new().prefix("").rand_bytes(12).tempdir_in(&parent)?;
            let in_use = File::open(folder.path())?;
            in_use.lock()?;
            Ok((folder.keep(), in_use))
        };
        let (folder, in_use) = create().map_err(Error::io("create a folder in", &parent))?;
        Ok(Self { store: store.clone(), folder, made, is_kept: false, _in_use: in_use })
    }

    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn keep(&mut self) {
        self.is_kept = true;
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !self.is_kept {
            let _ = remove_tree(&self.folder);
            let _locked = self.store.lock();
            self.made.iter().for_each(|folder| drop(fs::remove_dir(folder)));
        }
    }
}

/// Deletes installs and tool records that were replaced, or left behind by a killed install.
pub(crate) fn sweep(store: &WriteLock<'_>) {
    // Searching the text keeps the code of an entry that has a mistake, or is commented out.
    let (Ok(Some(text)), Ok(config)) =
        (file::read_if_present(&store.config_file()), store.config())
    else {
        return;
    };
    let Ok(text) = stockade_document::decode(&text) else { return };
    // What an update replaced stays for a rollback. `None` if that cannot be told.
    let previous = |addon: &Path| {
        let receipts = store.receipts(&addon.file_name()?.to_str()?.parse().ok()?).ok()?;
        Some(receipts.iter().filter_map(Receipt::replaced_entry).collect::<Vec<_>>())
    };
    for addon in file::entries(&store.code_root()) {
        let Some(previous) = previous(&addon) else { continue };
        let text = previous.iter().fold(text.clone(), |text, server| text + &server.code.concat());
        for install in file::entries(&addon) {
            let is_named =
                text.contains(&*install.file_name().unwrap_or_default().to_string_lossy());
            if !is_named && File::open(&install).is_ok_and(|folder| folder.try_lock().is_ok()) {
                let _ = remove_tree(&install);
            }
        }
        let _ = fs::remove_dir(addon);
    }
    for addon in file::entries(&store.tool_records_root()) {
        let name = addon.file_name().unwrap_or_default().to_string_lossy();
        let mut kept = previous(&addon).unwrap_or_default();
        match config.entry(&name).map(|entry| entry.server.clone()) {
            Some(Err(_)) => continue,
            current => kept.extend(current.and_then(Result::ok)),
        }
        let is_kept =
            |record: &PathBuf| kept.iter().any(|server| store.offer_files(server).contains(record));
        let stale = file::entries(&addon).into_iter().filter(|record| !is_kept(record));
        stale.for_each(|record| drop(fs::remove_file(record)));
        let _ = fs::remove_dir(&addon);
    }
}
