//! A copy of a program or a script, which cannot change between the check of its hash and its start.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use stockade_sandbox::{Access, Confinement};
use stockade_store::file;

use crate::pin;

/// Copies the file to its own path below `root`, and returns the copy.
///
/// A script finds its modules in the folders above it too, as in `../lib` or `node_modules`. So each
/// of those gets a link to the entries that the process may read.
pub(crate) fn private_copy(
    real: &Path,
    root: &Path,
    confinement: Option<&Confinement>,
) -> io::Result<PathBuf> {
    let below_root = |path: &Path| root.join(path.strip_prefix("/").unwrap_or(path));
    let copy = below_root(real);
    fs::create_dir_all(copy.parent().unwrap_or(root))?;
    pin::copy_file(real, &copy)?;

    let is_reachable = |entry: &Path| {
        confinement.is_none_or(|confinement| {
            confinement.permits(&file::resolve(entry), Access::Read)
                || confinement.paths.iter().any(|rule| rule.path.starts_with(entry))
        })
    };
    // `/` and the folders in it, such as `/tmp`, hold no project, and may hold very many files.
    let folders = real.ancestors().skip(1).enumerate();
    for (_, folder) in folders.filter(|(level, one)| *level == 0 || one.components().count() > 2) {
        for entry in file::entries(folder) {
            if !real.starts_with(&entry) && is_reachable(&entry) {
                symlink(&entry, below_root(&entry))?;
            }
        }
    }
    // A file that the script made here would be lost without a word.
    for folder in copy.ancestors().skip(1).take_while(|folder| *folder != root) {
        fs::set_permissions(folder, Permissions::from_mode(0o500))?;
    }
    Ok(copy)
}
