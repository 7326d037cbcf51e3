//! The `sha256` pin of a command.

use std::fs::File;
use std::io;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use stockade_store::file;
use stockade_types::Sha256Hash;

use crate::Error;

/// Checks the hash of the file at `path`, and returns the descriptor that was read. Errors name the
/// file as `shown`, since `path` may be a private copy.
pub(crate) fn verify(path: &Path, shown: &Path, pinned: Sha256Hash) -> Result<File, Error> {
    let unreadable = |source| Error::NotRunnable { path: shown.to_owned(), source };
    let file = file::open_regular(path).map_err(unreadable)?;
    let found = Sha256Hash::of_reader(&file).map_err(unreadable)?;
    if found != pinned {
        return Err(Error::PinMismatch { path: shown.to_owned(), pinned, found });
    }
    Ok(file)
}

/// Copies a command into a folder that no addon can write, so that the command cannot be changed
/// between the check of its hash and its start.
pub(crate) fn private_copy(command: &Path, folder: &Path) -> io::Result<PathBuf> {
    let copy = folder.join(command.file_name().unwrap_or_default());
    copy_file(command, &copy)?;
    // A script finds its modules beside itself, so the copy gets a link to each file beside the
    // original. A link gives no access that the grants do not.
    for sibling in file::entries(command.parent().unwrap_or(command)) {
        if sibling != command {
            symlink(&sibling, folder.join(sibling.file_name().unwrap_or_default()))?;
        }
    }
    Ok(copy)
}

pub(crate) fn copy_file(original: &Path, copy: &Path) -> io::Result<()> {
    let mut target = File::options().write(true).create_new(true).mode(0o500).open(copy)?;
    io::copy(&mut file::open_regular(original)?, &mut target)?;
    Ok(())
}
