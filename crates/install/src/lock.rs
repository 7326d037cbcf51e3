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

const FILE_NAME: &str = "lock.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lock {
    format_version: u64,
    pub packages: Vec<Locked>,
    /// By path: the SHA-256 of each file, and the target of each link.
    pub files: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Locked {
    pub name: String,
    pub version: String,
    /// Of the archives that this version may come from, as its package manager writes them.
    pub hashes: Vec<String>,
}

impl Lock {
    pub(crate) fn write(folder: &Path, mut packages: Vec<Locked>) -> Result<(), Error> {
        packages.sort();
        packages.dedup();
        let lock = Self { format_version: FORMAT_VERSION, packages, files: inventory(folder)? };
        file::write_json(&folder.join(FILE_NAME), &lock)
    }

    /// The lock of the install that an entry runs from, if it runs from one.
    pub fn of(user: &UserContext, server: &ServerEntry) -> Result<Option<Self>, Error> {
        install_folder(user, server).map_or(Ok(None), |folder| Self::read(&folder))
    }

    pub(crate) fn read(folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(FILE_NAME);
        let Some(lock) = file::read_json::<Self>(&path, "add the addon again")? else {
            return Ok(None);
        };
        check_format(lock.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(Some(lock))
    }
}

pub(crate) fn hash_of(
    user: &UserContext,
    server: &ServerEntry,
) -> Result<Option<Sha256Hash>, Error> {
    let lock = install_folder(user, server)
        .map(|folder| file::read(&folder.join(FILE_NAME), file::LARGEST_BYTES));
    Ok(lock.transpose()?.map(Sha256Hash::of))
}

pub(crate) fn install_folder(user: &UserContext, server: &ServerEntry) -> Option<PathBuf> {
    let folders = server.code.iter().map(|stored| user.expand_path(stored, Path::new("/")));
    folders.into_iter().find(|folder| folder.starts_with(user.store.code_root()))
}

pub(crate) fn inventory(root: &Path) -> Result<BTreeMap<String, String>, Error> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(&folder).map_err(Error::io("list", &folder))? {
            let path = entry.map_err(Error::io("list", &folder))?.path();
            let content = match fs::read_link(&path) {
                Ok(target) => format!("-> {}", target.display()),
                Err(_) if path.is_dir() => {
                    folders.push(path);
                    continue;
                }
                Err(_) => file::open_regular(&path)
                    .and_then(Sha256Hash::of_reader)
                    .map_err(Error::io("read", &path))?
                    .to_string(),
            };
            files.insert(path.strip_prefix(root).unwrap_or(&path).display().to_string(), content);
        }
    }
    files.remove(FILE_NAME);
    Ok(files)
}
