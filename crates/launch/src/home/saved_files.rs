//! Many programs save a file by renaming a new one over it. In an addon's HOME that replaces only
//! the link, so Stockade gives the new content to the granted file.

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;

use super::folder::Folder;

const MAX_COPIED_BYTES: u64 = 64 << 20;

/// The links in a HOME that lead to writable files. Dropping the value copies back what was saved
/// over them, so drop it after the process has ended.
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
}

impl Drop for SavedFiles {
    fn drop(&mut self) {
        for (place, target) in &self.links {
            if let (Some(above), Some(name)) = (place.parent(), place.file_name())
                && let Ok(home) = Folder::open(&self.home)
                && let Ok(parent) = home.descend(above, Folder::subfolder)
            {
                copy_back(&parent, name, target);
            }
        }
    }
}

/// Copies a file that has replaced a link to the link's target, and restores the link. The file stays
/// where it is if the target is newer, or cannot be written.
pub(super) fn copy_back(parent: &Folder, name: &OsStr, target: &Path) {
    let copy = || -> io::Result<()> {
        let mut saved = parent.open_file(name, OFlags::RDONLY)?;
        let folder = Folder::open_real(target.parent().unwrap_or(target))?;
        let mut granted =
            folder.open_file(target.file_name().unwrap_or_default(), OFlags::WRONLY)?;
        let (new, old) = (saved.metadata()?, granted.metadata()?);
        if new.len() > MAX_COPIED_BYTES || new.modified()? <= old.modified()? {
            return Ok(());
        }
        let length = io::copy(&mut (&mut saved).take(MAX_COPIED_BYTES), &mut granted)?;
        granted.set_len(length)?;
        parent.remove(name);
        parent.add_link(name, target)
    };
    // The usual error is that the link is still in its place.
    let _ = copy();
}
