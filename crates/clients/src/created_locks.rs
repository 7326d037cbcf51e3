//! Remembers each `stockade.lock` that an import has created, so that undoing the import can take
//! the lock away again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_launch::UserContext;
use stockade_store::{Store, file};
use stockade_types::sha256_hex;

use crate::{Error, git};

#[derive(Serialize, Deserialize)]
pub struct CreatedLock {
    path: PathBuf,
    /// The hash of what an import last wrote.
    sha256: String,
    /// The real paths of the clients' files that the lock was written for.
    files: Vec<PathBuf>,
}

/// What became of a lock that an import created, once the last of its files was put back.
pub enum LockFate {
    Deleted(PathBuf),
    /// Someone has changed it or added it to git, so it is the project's now.
    Kept(PathBuf),
}

impl CreatedLock {
    /// Call this before an import writes a lock. `None` if the lock holds more than imports wrote.
    pub fn before_writing(store: &Store, path: &Path) -> Result<Option<Self>, Error> {
        if path.symlink_metadata().is_err() {
            return Ok(Some(Self {
                path: path.to_owned(),
                sha256: String::new(),
                files: Vec::new(),
            }));
        }
        let mut known = Self::all(store)?.into_iter();
        Ok(known.find(|lock| lock.path == path && lock.is_unchanged()))
    }

    /// Records that the lock has been written for these files too.
    pub fn after_writing(mut self, store: &Store, files: &[PathBuf]) -> Result<(), Error> {
        let store = store.lock()?;
        self.sha256 = sha256_hex(file::read(&self.path, file::MAX_FILE_BYTES)?);
        self.files.extend(files.iter().map(|path| file::resolve(path)));
        let mut all = Self::all(&store)?;
        all.retain(|other| other.path != self.path);
        all.push(self);
        Self::save(&store, &all)
    }

    /// Call this once a client's file has been put back. `None` while no lock is left without a file.
    pub fn release(user: &UserContext, client_file: &Path) -> Result<Option<LockFate>, Error> {
        let client_file = file::resolve(client_file);
        let store = user.store.lock()?;
        let mut all = Self::all(&store)?;
        let Some(index) = all.iter().position(|lock| lock.files.contains(&client_file)) else {
            return Ok(None);
        };
        all[index].files.retain(|path| *path != client_file);
        let fate = if all[index].files.is_empty() { all.remove(index).delete(user)? } else { None };
        Self::save(&store, &all)?;
        Ok(fate)
    }

    /// The locks that would go if each of these files were released.
    pub fn going_with(user: &UserContext, client_files: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
        let released: Vec<_> = client_files.iter().map(|path| file::resolve(path)).collect();
        let mut all = Self::all(&user.store)?;
        all.retain(|lock| {
            lock.files.iter().all(|path| released.contains(path)) && lock.is_imports_alone(user)
        });
        Ok(all.into_iter().map(|lock| lock.path).collect())
    }

    fn is_imports_alone(&self, user: &UserContext) -> bool {
        self.is_unchanged() && !git::is_tracked(user, &self.path)
    }

    fn delete(self, user: &UserContext) -> Result<Option<LockFate>, Error> {
        if !self.path.exists() {
            return Ok(None);
        }
        if !self.is_imports_alone(user) {
            return Ok(Some(LockFate::Kept(self.path)));
        }
        file::remove_if_present(&self.path)?;
        Ok(Some(LockFate::Deleted(self.path)))
    }

    fn is_unchanged(&self) -> bool {
        let content = file::read(&self.path, file::MAX_FILE_BYTES);
        content.is_ok_and(|bytes| sha256_hex(bytes) == self.sha256)
    }

    fn all(store: &Store) -> Result<Vec<Self>, Error> {
        let repair = "delete it: `disconnect` then leaves each stockade.lock in place";
        Ok(file::read_json(&records_file(store), repair)?.unwrap_or_default())
    }

    fn save(store: &Store, all: &[Self]) -> Result<(), Error> {
        if all.is_empty() {
            return Ok(file::remove_if_present(&records_file(store))?);
        }
        Ok(file::write_json(&records_file(store), &all)?)
    }
}

fn records_file(store: &Store) -> PathBuf {
    store.clients_dir().join("locks.json")
}
