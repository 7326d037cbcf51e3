//! How much to propose for a denied path: its project, so that it is not granted file by file.

use std::path::Path;

use stockade_permissions::Grants;
use stockade_sandbox::{Access, PROGRAM_FOLDERS};
use stockade_types::template;

use super::finding::shown;
use super::surroundings::Surroundings;

/// The files that mark the root of a package.
const PACKAGE_FILES: &[&str] = &[
    "package.json",
    "pyproject.toml",
    "setup.py",
    "Cargo.toml",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "Gemfile",
    "composer.json",
];

/// Like a top-level folder, each of these holds the files of many unrelated programs.
const SHARED_FOLDERS: &[&str] = &[
    "/var/tmp",
    "/var/lib",
    "/var/log",
    "/var/cache",
    "/var/spool",
    "/usr/local",
    "/etc/ssl",
    "/etc/ssh",
    "/private/etc",
    "/private/tmp",
    "/private/var",
];

/// The grant of the project that holds `narrowest`, or else of its folder, or else of that path
/// alone. It is empty if none of them may be proposed.
pub(super) fn project_grant(
    surroundings: &Surroundings,
    narrowest: &Path,
    access: Access,
) -> Grants {
    let folder = if narrowest.is_dir() { Some(narrowest) } else { narrowest.parent() };
    let around: Vec<_> = folder
        .into_iter()
        .flat_map(Path::ancestors)
        .take_while(|folder| may_propose(surroundings, folder, access))
        .collect();
    let is_named = |folder: &Path| surroundings.argument_paths.iter().any(|named| named == folder);
    let is_repository = |folder: &Path| folder.join(".git").exists();
    let is_package = |folder: &Path| PACKAGE_FILES.iter().any(|name| folder.join(name).exists());
    let is_dependency = |folder: &Path| folder.iter().any(|name| name == "node_modules");

    let project = around.iter().find(|folder| is_named(folder) || is_repository(folder));
    let package = || around.iter().find(|folder| is_package(folder) && !is_dependency(folder));
    let chosen = project.or_else(package).or(around.first());
    exact_grant(surroundings, chosen.copied().unwrap_or(narrowest), access)
}

/// The grant of this very path. It is empty if the path may not be proposed.
pub(super) fn exact_grant(surroundings: &Surroundings, path: &Path, access: Access) -> Grants {
    let mut grants = Grants::default();
    if may_propose(surroundings, path, access) {
        let stored = template::literal(&path.to_string_lossy());
        match access {
            Access::Read => grants.read.push(stored),
            Access::Write => grants.write.push(stored),
        }
    }
    grants
}

fn may_propose(surroundings: &Surroundings, path: &Path, access: Access) -> bool {
    let guarded_paths = &surroundings.guarded_paths;
    // The user must be able to see exactly which path the command grants.
    let is_shown_exactly = path.to_str() == Some(&shown(path));
    let is_top_level = path.parent().and_then(Path::parent).is_none();
    let is_shared = SHARED_FOLDERS.iter().any(|shared| path == Path::new(shared));
    let is_too_wide = is_top_level || is_shared || guarded_paths.is_home_or_above(path);
    let mut system = PROGRAM_FOLDERS.iter().chain(&["/etc", "/run", "/sys"]);
    let writes_system = access == Access::Write && system.any(|folder| path.starts_with(folder));
    is_shown_exactly
        && !is_too_wide
        && !writes_system
        && !path.starts_with("/proc")
        && !guarded_paths.is_left_out(path)
}
