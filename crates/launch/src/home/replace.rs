//! Replaces a file of the user's in a folder that a running addon may be able to write.

use std::ffi::OsString;
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use rustix::fs::OFlags;

use super::folder::Folder;

/// Replaces the file at a real path atomically, and keeps its mode and its owner. Missing folders
/// are made. Fails if there is a link on the way, or at the path itself.
pub fn replace_through_no_link(real: &Path, content: &[u8]) -> io::Result<()> {
    let (Some(parent), Some(name)) = (real.parent(), real.file_name()) else {
        return Err(ErrorKind::InvalidInput.into());
    };
    let existing = parent.ancestors().find(|folder| folder.exists()).unwrap_or(parent);
    let missing = parent.strip_prefix(existing).map_err(io::Error::other)?;
    let folder = Folder::open_real(existing)?.descend(missing, Folder::make_subfolder)?;
    let previous = match folder.open_file(name, OFlags::RDONLY) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        opened => Some(opened?.metadata()?),
    };
    if previous.as_ref().is_some_and(|previous| previous.permissions().readonly()) {
        return Err(ErrorKind::PermissionDenied.into());
    }

    let draft = OsString::from(format!(".draft-{}", std::process::id()));
    let file = folder.create_file(&draft)?;
    let written = fill(file, content, previous.as_ref()).and_then(|()| folder.rename(&draft, name));
    if written.is_err() {
        folder.remove(&draft);
    }
    written
}

fn fill(mut file: File, content: &[u8], previous: Option<&Metadata>) -> io::Result<()> {
    file.write_all(content)?;
    if let Some(previous) = previous {
        // This may fail, since only root can give a file to another user.
        let _ = fchown(&file, Some(previous.uid()), Some(previous.gid()));
        file.set_permissions(previous.permissions())?;
    }
    file.sync_data()
}
