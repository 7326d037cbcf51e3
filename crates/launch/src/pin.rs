//! The `sha256` pin of a command.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use stockade_store::file;
use stockade_types::Sha256Hash;

use crate::Error;

/// Hashes `path`, and returns the descriptor that was read. `shown` names it in errors.
pub(crate) fn verify(path: &Path, shown: &Path, pinned: Sha256Hash) -> Result<File, Error> {
    let unreadable = |source| Error::NotRunnable { path: shown.to_owned(), source };
    let file = file::open_regular(path).map_err(unreadable)?;
    let found = Sha256Hash::of_reader(&file).map_err(unreadable)?;
    if found != pinned {
        return Err(Error::PinMismatch { path: shown.to_owned(), pinned, found });
    }
    Ok(file)
}

/// Copies a command that an addon could rewrite after the check into a folder where none can.
pub(crate) fn private_copy(command: &Path, folder: &Path) -> io::Result<PathBuf> {
    let copy = folder.join(command.file_name().unwrap_or_default());
    let mut target = File::options().write(true).create_new(true).mode(0o500).open(&copy)?;
    io::copy(&mut file::open_regular(command)?, &mut target)?;
    // A script finds its modules beside itself. Each link leads only as far as the grants do.
    for sibling in
        file::entries(command.parent().unwrap_or(command)).iter().filter(|other| *other != command)
    {
        std::os::unix::fs::symlink(sibling, folder.join(sibling.file_name().unwrap_or_default()))?;
    }
    Ok(copy)
}
