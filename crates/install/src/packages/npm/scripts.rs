//! Runs the install scripts of an install's packages, or lists those that did not run.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use memchr::memmem;
use stockade_launch::runtimes::{NATIVE_BUILD_FILE, Runtime};
use stockade_store::file;

use super::package_lock::PackageLock;
use super::tools::Npm;
use crate::{Context, Error};

const MAX_MODULE_BYTES: u64 = 512 << 20;

/// Returns the packages whose scripts were skipped.
pub(super) fn run_if_allowed(
    context: Context<'_>,
    npm: &Npm<'_>,
    package_lock: &PackageLock,
    folder: &Path,
) -> Result<Vec<String>, Error> {
    if !context.allow_scripts {
        return Ok(package_lock.with_install_scripts(folder));
    }
    let shipped = native_modules(folder);
    npm.run_scripts(
        folder,
        "Running package scripts",
        &["rebuild", "--prefix=.", "--foreground-scripts"],
    )?;

    let marker = folder.join(NATIVE_BUILD_FILE);
    file::remove_if_present(&marker)?;
    if native_modules(folder).difference(&shipped).any(|module| !loads_in_every_node(module))
        && let Some(node) = Runtime::at(context.user, &npm.node)
    {
        file::write(&marker, node.version.split('.').next().unwrap_or_default().as_bytes())?;
    }
    Ok(Vec::new())
}

/// Lists the `.node` files below a folder, without following links.
fn native_modules(root: &Path) -> BTreeSet<PathBuf> {
    let mut modules = BTreeSet::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let (Ok(kind), path) = (entry.file_type(), entry.path()) else { continue };
            if kind.is_dir() {
                folders.push(path);
            } else if kind.is_file() && path.extension().is_some_and(|own| own == "node") {
                modules.insert(path);
            }
        }
    }
    modules
}

/// Only a module that registers through Node-API outlasts a major version.
fn loads_in_every_node(module: &Path) -> bool {
    let Ok(bytes) = file::read(module, MAX_MODULE_BYTES) else { return false };
    ["napi_register_module", "napi_module_register"]
        .iter()
        .any(|symbol| memmem::find(&bytes, symbol.as_bytes()).is_some())
}
