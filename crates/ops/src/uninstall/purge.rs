//! Deletes Stockade's files, keyring entries and temporary folders, and nothing else.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use stockade_launch::remove_tree;
use stockade_store::{Error as StoreError, file, remove_empty_folders};

use super::rescue::{Rescued, rescue_all};
use crate::context::Ops;
use crate::error::Error;

/// What a purge has deleted, or would delete.
#[derive(Default)]
pub struct Purged {
    /// The folders that held anything of Stockade's.
    pub folders: Vec<PathBuf>,
    pub secrets: usize,
    pub keyring_entries: usize,
    /// The keys that nothing can replace.
    pub private_keys: Vec<PathBuf>,
    pub rescued: Vec<Rescued>,
    /// What the deleted links led to, which stays.
    pub link_targets: Vec<PathBuf>,
    /// The folders of temporary folders that are not empty afterwards.
    pub(super) shared_temporary: Vec<PathBuf>,
}

pub(super) struct Purge<'a> {
    pub(super) ops: &'a Ops,
    /// The files that a policy does not let this command delete.
    pub(super) spared: &'a [PathBuf],
}

impl Purge<'_> {
    pub(super) fn preview(&self) -> Purged {
        let store = self.ops.store();
        let paths = self.paths();
        let mut folders = vec![store.config_dir().to_owned(), store.data_dir().to_owned()];
        folders.dedup();
        folders.retain(|folder| paths.iter().any(|path| path.starts_with(folder)));
        let links = paths.iter().filter(|path| path.is_symlink() && path.exists());
        Purged {
            folders,
            secrets: store.secrets().map_or(0, |secrets| secrets.all().count()),
            keyring_entries: store.keyring_ids().len(),
            private_keys: store.private_key_files(),
            link_targets: links.map(|link| file::resolve(link)).collect(),
            ..Purged::default()
        }
    }

    /// Returns `None` if nothing was deleted. It goes on past a file that cannot be deleted.
    pub(super) fn carry_out(&self, failures: &mut Vec<Error>) -> Option<Purged> {
        let mut purged = self.preview();
        if let Err(error) = self.delete(&mut purged, failures) {
            failures.push(error.into());
            for Rescued { addon, folder } in &purged.rescued {
                let folder = self.ops.abbreviate(folder);
                self.ops.warn(&format!("what {addon} has saved is in {folder}, wholly or in part"));
            }
            return None;
        }
        Some(purged)
    }

    fn delete(&self, purged: &mut Purged, failures: &mut Vec<Error>) -> Result<(), StoreError> {
        let store = self.ops.store();
        rescue_all(self.ops, &mut purged.rescued)?;
        if let Err(cause) = store.purge_keyring()? {
            purged.keyring_entries = 0;
            failures.push(Error::KeyringNotPurged { list: store.keyring_leftovers_file(), cause });
        }

        // Taking the lock would make its folder.
        let _write_lock = if store.config_dir().is_dir() { Some(store.lock()?) } else { None };
        let traces = store.traces().unwrap_or_default();
        for path in self.paths() {
            if let Err(error) = remove(&path) {
                failures.push(error.into());
            }
        }
        for folder in store.own_folders().iter().filter(|folder| self.may_remove(folder)) {
            // This fails for a folder that holds other files.
            let _ = fs::remove_dir(folder);
        }
        remove_empty_folders(&mut (&traces.client_folders | &traces.granted_folders));
        self.remove_ways_to_folders();
        purged.shared_temporary = self.ops.user().purge_scratch();
        Ok(())
    }

    fn paths(&self) -> Vec<PathBuf> {
        let mut paths = self.ops.store().own_paths();
        paths.retain(|path| !self.spared.contains(path));
        paths
    }

    /// Stockade makes its folders private, so an open one in a shared folder is the user's own.
    fn may_remove(&self, folder: &Path) -> bool {
        let store = self.ops.store();
        let is_own = store.has_folders_to_itself() || folder == store.data_dir();
        let is_behind_a_link = file::resolve(folder) != folder;
        !self.ops.user().home.starts_with(folder)
            && !is_behind_a_link
            && (is_own || is_private(folder))
    }

    /// Removes a link that led to one of the two folders, and the empty folders that Stockade made
    /// on the way to them, such as `~/.local/share`.
    fn remove_ways_to_folders(&self) {
        let (user, store) = (self.ops.user(), self.ops.store());
        for (variable, usual, folder) in [
            ("XDG_CONFIG_HOME", ".config", store.config_dir()),
            ("XDG_DATA_HOME", ".local/share", store.data_dir()),
        ] {
            let base = user.variable(variable).map_or(user.home.join(usual), PathBuf::from);
            let link = base.join("stockade");
            let target = fs::read_link(&link).map(|target| base.join(target));
            if !folder.exists() && target.is_ok_and(|target| file::resolve(&target) == folder) {
                let _ = fs::remove_file(link);
            }
            for above in folder.ancestors().skip(1) {
                if above.starts_with(&user.home) && above != user.home && is_private(above) {
                    let _ = fs::remove_dir(above);
                }
            }
        }
    }
}

fn is_private(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|metadata| metadata.mode() & 0o777 == 0o700)
}

fn remove(path: &Path) -> Result<(), StoreError> {
    if path.is_dir() && !path.is_symlink() {
        remove_tree(path).map_err(StoreError::io("delete", path))
    } else {
        file::remove_if_present(path)
    }
}
