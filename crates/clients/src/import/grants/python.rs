//! Finds the parts of a Python server that lie outside its project.

use std::path::{Path, PathBuf};

use stockade_launch::{UserContext, is_always_readable};
use stockade_store::file;

use super::paths::is_too_broad;

/// Where `uv python install` keeps interpreters, in home.
const UV_PYTHONS: &str = ".local/share/uv/python";

/// Returns the installation of the interpreter behind the nearest `.venv`, if that needs a grant.
/// A launch finds it by itself only if the command is that interpreter.
pub(super) fn installation_behind_venv(user: &UserContext, folder: &Path) -> Option<PathBuf> {
    let mut links = folder.ancestors().map(|folder| folder.join(".venv/bin/python"));
    let real = links.find_map(|link| link.canonicalize().ok())?;
    let prefix = real.parent().filter(|folder| folder.ends_with("bin"))?.parent()?;
    // The project chose this link, so it must lead to a Python that has its folder to itself.
    let has_library = versioned_libraries(prefix).any(|library| library.join("os.py").is_file());
    let is_shared = is_too_broad(user, prefix) || prefix == user.home.join(".local");
    (has_library && !is_shared && !is_always_readable(prefix)).then(|| prefix.to_owned())
}

pub(super) fn installed_by_uv(user: &UserContext) -> Option<PathBuf> {
    user.home.join(UV_PYTHONS).canonicalize().ok()
}

/// Returns the package or the file that `python -m MODULE` would find in a folder.
pub(super) fn module_in(folder: &Path, module: &str) -> Option<PathBuf> {
    let top = module.split('.').next().filter(|top| !top.is_empty() && !top.contains('/'))?;
    let places = [folder.join(top), folder.join(format!("{top}.py")), folder.join("src").join(top)];
    places.into_iter().find(|place| place.exists())
}

/// Returns the folder into which `pip install --user` has put a module.
pub(super) fn user_packages_with(user: &UserContext, module: &str) -> Option<PathBuf> {
    let libraries = versioned_libraries(&user.home.join(".local"));
    let mut folders = libraries.map(|library| library.join("site-packages"));
    folders.find(|folder| module_in(folder, module).is_some())
}

/// The folders such as `lib/python3.12`.
fn versioned_libraries(prefix: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    file::entries(&prefix.join("lib")).into_iter().filter(|entry| {
        entry.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python"))
    })
}
