//! The projects that Stockade has been used in, and their locks.

use std::collections::BTreeSet;
use std::path::PathBuf;

use stockade_clients::{ConfigFile, CreatedLock, LockFate};
use stockade_diagnostics::explain;
use stockade_install::team::lock_path;
use stockade_store::file;
use stockade_types::template;

use crate::context::Ops;
use crate::error::Error;

/// The current folder, the projects of these files, and the addons' workspaces.
pub(super) fn project_folders(ops: &Ops, files: &[ConfigFile]) -> BTreeSet<PathBuf> {
    let mut folders = projects_of(ops, files);
    folders.insert(ops.user().directory.clone());
    let config = ops.config().unwrap_or_default();
    for stored in config.servers().flat_map(|server| server.workspaces.iter().flatten()) {
        folders.insert(file::resolve(&ops.user().expand_home(template::display(stored))));
    }
    folders
}

pub(super) fn projects_of(ops: &Ops, files: &[ConfigFile]) -> BTreeSet<PathBuf> {
    files.iter().filter_map(|file| file.project_root(ops.user())).collect()
}

/// Deletes each lock that an import created for the `released` files alone, unless someone has
/// changed it or added it to git. Returns those that go.
pub(super) fn release(ops: &Ops, released: &[PathBuf], is_preview: bool) -> Vec<PathBuf> {
    // A failure is only a warning, since the clients work as before either way.
    try_to_release(ops, released, is_preview).unwrap_or_else(|error| {
        ops.warn(&explain(&error));
        Vec::new()
    })
}

fn try_to_release(
    ops: &Ops,
    released: &[PathBuf],
    is_preview: bool,
) -> Result<Vec<PathBuf>, Error> {
    if is_preview {
        return Ok(CreatedLock::going_with(ops.user(), released)?);
    }
    let mut deleted = Vec::new();
    for path in released {
        if let Some(LockFate::Deleted(lock)) = CreatedLock::release(ops.user(), path)? {
            deleted.push(lock);
        }
    }
    Ok(deleted)
}

pub(super) fn locks_in(ops: &Ops, projects: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    projects.iter().filter_map(|folder| lock_path(&ops.user().in_folder(folder))).collect()
}
