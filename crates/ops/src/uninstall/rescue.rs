//! Moves the state that exists nowhere else out of Stockade's folders, before those are deleted.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use stockade_clients::empty_parts_of_state;
use stockade_store::{Error, file};
use stockade_types::AddonName;

use crate::clients::disconnect::{homes, only_copies};
use crate::context::Ops;

/// In the user's home. A name with `stockade` in it would invite its deletion as a leftover.
const FOLDER: &str = "mcp-server-data";

/// The new place of one addon's state.
pub struct Rescued {
    pub addon: AddonName,
    pub folder: PathBuf,
}

impl Rescued {
    /// Picks a folder that does not exist yet.
    pub(super) fn plan(ops: &Ops, addon: &AddonName) -> Self {
        let root = ops.user().home.join(FOLDER);
        let mut folder = root.join(addon.as_str());
        let mut number = 1;
        while folder.symlink_metadata().is_ok() {
            number += 1;
            folder = root.join(format!("{addon}.{number}"));
        }
        Self { addon: addon.clone(), folder }
    }
}

/// No addon may be running. Each folder is added to `rescued` before anything is moved into it.
pub(super) fn rescue_all(ops: &Ops, rescued: &mut Vec<Rescued>) -> Result<(), Error> {
    for (addon, home) in homes(ops) {
        let mut files = only_copies(ops, &home);
        if files.is_empty() {
            continue;
        }
        let place = Rescued::plan(ops, &addon);
        let folder = place.folder.clone();
        file::create_private_dir(&folder)?;
        rescued.push(place);
        for relative in empty_parts_of_state(&home) {
            if home.join(&relative).is_dir() {
                file::create_private_dir(&folder.join(&relative))?;
            } else {
                files.push(relative);
            }
        }
        for relative in files {
            let (from, to) = (home.join(&relative), folder.join(&relative));
            file::create_private_dir(to.parent().unwrap_or(&folder))?;
            move_file(&from, &to).map_err(Error::io("move", &from))?;
        }
    }
    Ok(())
}

/// A file is copied if it is on another file system or in a read-only folder.
fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error)
            if matches!(error.kind(), ErrorKind::CrossesDevices | ErrorKind::PermissionDenied)
                && fs::symlink_metadata(from)?.is_file() =>
        {
            fs::copy(from, to)?;
            fs::File::open(to)?.sync_all()
        }
        moved => moved,
    }
}
