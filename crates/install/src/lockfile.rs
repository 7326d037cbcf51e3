//! `lock.json`: exactly what one install holds.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_launch::UserContext;
use stockade_policy::server::ServerEntry;
use stockade_store::{Error, file};
use stockade_types::Sha256Hash;

use crate::Progress;
use crate::locked_code::PythonCode;
use crate::paths::hash_file;

pub(crate) const FILE_NAME: &str = "lock.json";
const FORMAT_VERSION: u64 = 1;
/// Comes before a link's target in [`Lockfile::files`].
pub(crate) const LINK_MARKER: &str = "->";

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lockfile {
    format_version: u64,
    #[serde(flatten)]
    pub resolution: Resolution,
    pub packages: Vec<ResolvedPackage>,
    /// How a team's lock describes the Python packages. After an install from one, it is that lock.
    #[serde(default, skip_serializing_if = "PythonCode::is_empty")]
    pub(crate) for_team: PythonCode,
    /// The SHA-256 of each file and the target of each link, by path.
    pub files: BTreeMap<String, String>,
}

/// How a package was asked for, and how it was got. Older locks have none of these keys.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Resolution {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub with: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub python: Option<String>,
    /// The scheme, host and port of the package's registry, unless that is the public one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry: Option<String>,
    /// The commit of a git source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether the command is one of another package's in the install.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub borrows_command: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allowed_scripts: bool,
    /// The packages whose install scripts did not run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skipped_scripts: Vec<String>,
}

/// A package or a pack in an install, at its exact version.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ResolvedPackage {
    pub name: String,
    pub version: String,
    /// The hashes of the archives that this version may come from, in the package manager's own
    /// notation. They are not all SHA-256.
    pub hashes: Vec<String>,
}

impl Resolution {
    pub(crate) fn warn_of_skipped_scripts(&self, progress: &dyn Progress, addon: &str) {
        if !self.skipped_scripts.is_empty() {
            let packages = self.skipped_scripts.join(", ");
            progress.warn(&format!(
                "the install scripts of {packages} did not run. \
                 If {addon} fails or lacks a feature, it needs --allow-scripts"
            ));
        }
    }
}

impl ResolvedPackage {
    pub(crate) fn from_archive(name: String, version: String, archive: Sha256Hash) -> Self {
        Self { name, version, hashes: vec![format!("sha256:{archive}")] }
    }

    /// No Python package's name starts with `@`, and npm writes its hashes in another way.
    pub(crate) fn is_pack(&self) -> bool {
        self.name.starts_with('@') && self.hashes.iter().any(|hash| hash.starts_with("sha256:"))
    }
}

impl Lockfile {
    /// Records the packages, and every file that is now in the folder.
    pub(crate) fn write(
        folder: &Path,
        resolution: Resolution,
        mut packages: Vec<ResolvedPackage>,
        for_team: PythonCode,
    ) -> Result<(), Error> {
        // A wheel for every platform is the only file that a colleague accepts, so both record the same.
        for package in &mut packages {
            let line = for_team.packages.get(&package.name).filter(|line| line.release.is_none());
            if let Some(line) = line.filter(|line| line.has_any_of(&package.hashes)) {
                package.hashes.retain(|hash| line.hashes.contains(hash));
            }
        }
        packages.sort();
        packages.dedup();
        let files = hash_tree(folder)?;
        let lockfile =
            Self { format_version: FORMAT_VERSION, resolution, packages, for_team, files };
        file::write_json(&folder.join(FILE_NAME), &lockfile)
    }

    /// Reads the lockfile of an entry. `None` if the entry does not run from an install's folder.
    pub fn of(user: &UserContext, server: &ServerEntry) -> Result<Option<Self>, Error> {
        match install_folder(user, server) {
            Some(folder) => Self::read(&folder),
            None => Ok(None),
        }
    }

    pub(crate) fn read(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(FILE_NAME);
        let Some(lockfile) = file::read_json::<Self>(&path, "add the addon again")? else {
            return Ok(None);
        };
        check_format(lockfile.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(Some(lockfile))
    }
}

/// Hashes an entry's lockfile. `None` if the entry does not run from an install's folder.
pub(crate) fn hash_of(
    user: &UserContext,
    server: &ServerEntry,
) -> Result<Option<Sha256Hash>, Error> {
    let Some(folder) = install_folder(user, server) else { return Ok(None) };
    let bytes = file::read(&folder.join(FILE_NAME), file::MAX_FILE_BYTES)?;
    Ok(Some(Sha256Hash::of(bytes)))
}

/// Finds the folder that Stockade installed an entry's code in.
pub(crate) fn install_folder(user: &UserContext, server: &ServerEntry) -> Option<PathBuf> {
    server
        .code
        .iter()
        .map(|stored| user.expand_path(stored, Path::new("/")))
        .find(|folder| folder.starts_with(user.store.code_root()))
}

/// Describes every file and link below `root` but the lockfile, as [`Lockfile::files`] does.
pub(crate) fn hash_tree(root: &Path) -> Result<BTreeMap<String, String>, Error> {
    let mut files = hash_files(root)?;
    files.remove(FILE_NAME);
    Ok(files)
}

/// Describes every file and link below `root`.
pub(crate) fn hash_files(root: &Path) -> Result<BTreeMap<String, String>, Error> {
    let mut files = BTreeMap::new();
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(Error::io("list", &folder))? {
            let path = entry.map_err(Error::io("list", &folder))?.path();
            let relative = path.strip_prefix(root).unwrap_or(&path).display().to_string();
            if let Ok(target) = fs::read_link(&path) {
                files.insert(relative, format!("{LINK_MARKER} {}", target.display()));
            } else if path.is_dir() {
                folders.push(path);
            } else {
                files.insert(relative, hash_file(&path)?.to_string());
            }
        }
    }
    Ok(files)
}
