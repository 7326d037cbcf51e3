//! Copies a plugin into the plugins' folder.

use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;

use stockade_manifest::plugin::FILE_NAME;
use stockade_store::{Error as StoreError, Plugin, file};
use tempfile::TempDir;

use crate::Error;

const MAX_ENTRIES: usize = 200_000;
const MAX_BYTES: u64 = 2 << 30;

/// Whether `destination` is the plugin's own folder, or a link to that folder.
pub(super) fn is_in_place(plugin: &Plugin, destination: &Path) -> bool {
    file::resolve(destination) == plugin.folder
}

/// Copies the plugin to a temporary folder in `root`, and then renames the copy to `destination`.
///
/// Returns the temporary folder, which now holds whatever was at `destination` before.
pub(super) fn copy_into_place(
    plugin: &Plugin,
    root: &Path,
    destination: &Path,
) -> Result<TempDir, Error> {
    file::create_private_dir(root)?;
    let temporary = tempfile::Builder::new()
        .prefix(".adding-")
        .tempdir_in(root)
        .map_err(StoreError::io("create a folder in", root))?;
    let copy = temporary.path().join("new");
    copy_tree(&plugin.folder, &copy)?;

    // The copy gets the manifest that the user saw, even if the file has changed or is a link.
    let manifest = copy.join(FILE_NAME);
    file::remove_if_present(&manifest)?;
    file::write(&manifest, &plugin.manifest_bytes)?;

    // This fails if there is nothing to replace.
    let _ = fs::rename(destination, temporary.path().join("old"));
    fs::rename(&copy, destination).map_err(StoreError::io("replace", destination))?;
    Ok(temporary)
}

/// Copies a folder, without any `.git` folder in it.
fn copy_tree(from: &Path, to: &Path) -> Result<(), Error> {
    let mut folders = vec![(from.to_owned(), to.to_owned())];
    let mut entry_count = 0;
    let mut total_bytes = 0;
    while let Some((from, to)) = folders.pop() {
        file::create_private_dir(&to)?;
        for entry in fs::read_dir(&from).map_err(StoreError::io("list", &from))? {
            let entry = entry.map_err(StoreError::io("list", &from))?;
            let source = entry.path();
            let target = to.join(entry.file_name());
            let metadata = entry.metadata().map_err(StoreError::io("read", &source))?;
            entry_count += 1;
            total_bytes += metadata.len();
            if entry_count > MAX_ENTRIES || total_bytes > MAX_BYTES {
                return Err(Error::PluginTooLarge);
            }

            if !metadata.is_dir() {
                copy_file(&entry, &metadata, &target).map_err(StoreError::io("copy", &source))?;
            } else if entry.file_name() != ".git" {
                folders.push((source, target));
            }
        }
    }
    Ok(())
}

/// Copies a link as a link, so that nothing from outside the folder comes along. Skips sockets,
/// pipes and devices.
fn copy_file(entry: &DirEntry, metadata: &Metadata, target: &Path) -> io::Result<()> {
    if metadata.is_symlink() {
        symlink(fs::read_link(entry.path())?, target)?;
    } else if metadata.is_file() {
        fs::copy(entry.path(), target)?;
    }
    Ok(())
}
