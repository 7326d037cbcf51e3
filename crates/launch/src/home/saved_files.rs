//! A program may save a file by renaming a new one over it, or remove a folder and make it again. In
//! an addon's HOME that replaces only the link, so Stockade takes what was saved to the granted place.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::folder::Folder;

const MAX_COPIED_BYTES: u64 = 64 << 20;
const MAX_MOVED_ENTRIES: usize = 4096;

/// The links in a HOME that lead to writable paths. Dropping the value returns what was saved over
/// them, so drop it after the process has ended.
#[derive(Default)]
pub(crate) struct SavedFiles {
    pub(super) home: PathBuf,
    /// Each link's place relative to the home, with its target.
    pub(super) links: Vec<(PathBuf, PathBuf)>,
}

impl SavedFiles {
    pub(crate) fn is_empty(&self) -> bool {
        self.links.is_empty()
    }

    /// Takes what was saved over each link to its target. Returns the targets for which something
    /// stays behind in the HOME.
    pub(crate) fn return_all(&mut self) -> Vec<PathBuf> {
        let mut incomplete = Vec::new();
        for (place, target) in std::mem::take(&mut self.links) {
            if let (Some(above), Some(name)) = (place.parent(), place.file_name())
                && let Ok(home) = Folder::open(&self.home)
                && let Ok(parent) = home.descend(above, Folder::subfolder)
                && parent.link_target(name).is_none()
            {
                move_entries_back(&parent, name, &target);
                copy_file_back(&parent, name, &target);
                if parent.has(name) {
                    incomplete.push(target);
                } else {
                    // Another gateway may be running the addon. The next launch tries again.
                    let _ = parent.add_link(name, &target);
                }
            }
        }
        incomplete
    }
}

impl Drop for SavedFiles {
    fn drop(&mut self) {
        // What stays behind in a lasting HOME is set aside at the next launch.
        self.return_all();
    }
}

/// If the addon has a folder under `name`, moves its entries to the folder `target`, where they
/// would be without Stockade. Nothing there is replaced.
pub(super) fn move_entries_back(parent: &Folder, name: &OsStr, target: &Path) {
    let Ok(own_folder) = parent.subfolder(name) else { return };
    let Ok(users_folder) = Folder::open_real(target) else { return };
    for entry in own_folder.names().take(MAX_MOVED_ENTRIES) {
        if own_folder.link_target(&entry) == Some(target.join(&entry)) {
            own_folder.remove(&entry);
        } else {
            own_folder.move_entry(&entry, &users_folder);
        }
    }
    parent.remove_if_empty_folder(name);
}

/// If the addon has a file under `name`, moves its content to the file `target`, unless that has
/// changed since. What `target` held is kept beside the link, as `NAME.before-save`.
pub(super) fn copy_file_back(parent: &Folder, name: &OsStr, target: &Path) {
    let copy = || -> io::Result<()> {
        let mut saved = parent.open_file(name, OFlags::RDONLY)?;
        let folder = Folder::open_real(target.parent().unwrap_or(target))?;
        let target_name = target.file_name().unwrap_or_default();
        let mut granted = folder.open_file(target_name, OFlags::WRONLY)?;
        let (new, old) = (saved.metadata()?, granted.metadata()?);
        // A restored backup has an old time of modification, but a rename sets the time of change.
        let is_outdated = (new.ctime(), new.ctime_nsec()) < (old.mtime(), old.mtime_nsec());
        if is_outdated || new.len().max(old.len()) > MAX_COPIED_BYTES {
            return Ok(());
        }

        let mut old_content = Vec::new();
        let readable = folder.open_file(target_name, OFlags::RDONLY)?;
        readable.take(MAX_COPIED_BYTES).read_to_end(&mut old_content)?;
        let mut backup_name = name.to_owned();
        backup_name.push(".before-save");
        parent.replace(&backup_name, &old_content)?;

        let length = io::copy(&mut (&mut saved).take(MAX_COPIED_BYTES), &mut granted)?;
        granted.set_len(length)?;
        parent.remove(name);
        Ok(())
    };
    // The usual error is that the link is still in its place.
    let _ = copy();
}
