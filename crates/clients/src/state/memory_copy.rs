//! The memory server's file in an addon's HOME, and the user's file that it stands in for. One
//! replaces the other only if that other has not changed since the two were last equal.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::OFlags;
use stockade_launch::replace_through_no_link;
use stockade_store::{Error, Origin, Store, WriteLock, file};
use stockade_types::{AddonName, Sha256Hash};

pub const MEMORY_FILE: &str = "memory.jsonl";
const MAX_BYTES: u64 = 2 << 30;

pub struct MemoryCopy {
    pub addon: AddonName,
    /// The file in the addon's HOME.
    pub path: PathBuf,
    origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// The copy holds nothing that would be lost with it.
    NothingNew,
    /// Only the copy has changed, so it can go back.
    CopyIsNewer,
    /// The user's file has been changed, deleted or replaced by a link.
    OriginHasChanged,
}

impl MemoryCopy {
    /// Gives a newly imported addon its copy, and notes the origin.
    pub(crate) fn begin(store: &Store, addon: &AddonName, origin: &Path) -> Result<(), Error> {
        let origin = Origin { path: origin.to_owned(), common_hash: None };
        let mut copy = Self::new(store, addon, origin);
        let store = store.lock()?;
        if copy.path.symlink_metadata().is_err() {
            copy.fetch(&store)?;
        }
        copy.note(&store)
    }

    pub fn noted(store: &Store) -> Result<Vec<Self>, Error> {
        let noted = store.traces()?.memory_files.into_iter();
        Ok(noted.map(|(addon, origin)| Self::new(store, &addon, origin)).collect())
    }

    /// For an import that noted nothing. The user's file counts as unchanged if it is older than
    /// the addon.
    pub(crate) fn unnoted(store: &Store, addon: &AddonName, path: PathBuf) -> Self {
        let is_older =
            |import| path.metadata().and_then(|it| it.modified()).is_ok_and(|it| it < import);
        let mut common_hash = None;
        if time_of_import(store, addon).is_some_and(is_older) {
            common_hash = read(&path).ok().flatten().map(Sha256Hash::of);
        }
        Self::new(store, addon, Origin { path, common_hash })
    }

    fn new(store: &Store, addon: &AddonName, origin: Origin) -> Self {
        Self { addon: addon.clone(), path: store.addon_home(addon).join(MEMORY_FILE), origin }
    }

    /// The file that the server uses without Stockade.
    pub fn origin(&self) -> &Path {
        &self.origin.path
    }

    pub fn compare(&self) -> Result<Comparison, Error> {
        let Some(copy) = read(&self.path)? else {
            return Ok(Comparison::NothingNew);
        };
        let copy = Some(Sha256Hash::of(copy));
        let path = self.origin();
        if self.origin_has_link() {
            return Ok(Comparison::OriginHasChanged);
        }
        let origin = read(path)?.map(Sha256Hash::of);
        // The server would not find a file beside code that has been deleted.
        let is_beside_code = path.iter().any(|name| name == "node_modules");
        let has_place = !is_beside_code || path.parent().is_some_and(Path::is_dir);
        if origin == copy || (origin.is_some() && copy == self.origin.common_hash) {
            Ok(Comparison::NothingNew)
        } else if origin == self.origin.common_hash && has_place {
            Ok(Comparison::CopyIsNewer)
        } else {
            Ok(Comparison::OriginHasChanged)
        }
    }

    /// Replaces the user's file if only the copy has changed. Returns how the two compared.
    pub fn put_back(&mut self, store: &WriteLock<'_>) -> Result<Comparison, Error> {
        let comparison = self.compare()?;
        if comparison == Comparison::CopyIsNewer
            && let Some(bytes) = read(&self.path)?
        {
            let origin = self.origin();
            replace_through_no_link(origin, &bytes).map_err(Error::io("write", origin))?;
            self.origin.common_hash = Some(Sha256Hash::of(bytes));
            self.note(store)?;
        }
        Ok(comparison)
    }

    /// For an addon that is imported again: takes over what the server has saved without Stockade,
    /// unless the copy has changed too. Returns false if the two files still differ in that way.
    pub fn catch_up(&mut self, store: &WriteLock<'_>) -> Result<bool, Error> {
        if self.compare()? == Comparison::NothingNew {
            self.fetch(store)?;
            self.note(store)?;
        }
        Ok(self.compare()? != Comparison::OriginHasChanged)
    }

    pub fn note(&self, store: &WriteLock<'_>) -> Result<(), Error> {
        store.change_traces(|traces| {
            traces.memory_files.insert(self.addon.clone(), self.origin.clone());
        })
    }

    /// An addon that may write the file's folder, or one above it, could have put a link there.
    fn origin_has_link(&self) -> bool {
        self.origin().is_symlink() || file::resolve(self.origin()) != self.origin()
    }

    /// Makes the copy equal to the user's file, if there is one.
    fn fetch(&mut self, store: &WriteLock<'_>) -> Result<(), Error> {
        if self.origin_has_link() {
            return Ok(());
        }
        let Some(bytes) = read(self.origin())? else { return Ok(()) };
        // A rename replaces a link that the addon has planted, where a write would follow it.
        let draft = store.homes_root().join(".memory-draft");
        file::write(&draft, &bytes)?;
        file::create_private_dir(&store.addon_home(&self.addon))?;
        fs::rename(&draft, &self.path).map_err(Error::io("write", &self.path))?;
        self.origin.common_hash = Some(Sha256Hash::of(bytes));
        Ok(())
    }
}

/// An update moves the one time forward and a restored backup the other, so the earlier one counts.
fn time_of_import(store: &Store, addon: &AddonName) -> Option<SystemTime> {
    let installed = store.code_dir(addon).metadata().and_then(|folder| folder.modified());
    let first_run = store.addon_home(addon).metadata().and_then(|folder| folder.created());
    Some(first_run.ok()?.min(installed.ok()?))
}

/// Reads a regular file. `None` if there is nothing at the path, or a link, or anything else.
fn read(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_file() => {}
        Err(error) if error.kind() != ErrorKind::NotFound => {
            return Err(Error::io("read", path)(error));
        }
        _ => return Ok(None),
    }
    read_without_following(path).map(Some).map_err(Error::io("read", path))
}

/// A running addon can swap the file at any time, so the open file is checked again.
fn read_without_following(path: &Path) -> io::Result<Vec<u8>> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK;
    let opened = File::options().read(true).custom_flags(flags.bits() as i32).open(path)?;
    let metadata = opened.metadata()?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return Err(io::Error::other("it is not a regular file of at most 2 GiB"));
    }
    let mut bytes = Vec::new();
    opened.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
