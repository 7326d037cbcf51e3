//! What `import` and `connect` have made or copied besides their edits, so that it can be undone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_types::{AddonName, Sha256Hash};

use crate::{Error, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Traces {
    /// The folders that were made on the way to a client's new file.
    pub client_folders: BTreeSet<PathBuf>,
    /// The folders that were made for an addon to write.
    pub granted_folders: BTreeSet<PathBuf>,
    /// For each imported memory server, the file that it uses when it runs without Stockade.
    pub memory_files: BTreeMap<AddonName, Origin>,
}

/// A file of the user's that an addon has a copy of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// A real path.
    pub path: PathBuf,
    /// The hash of the two files when they were last equal. `None` if there was no file yet.
    pub common_hash: Option<Sha256Hash>,
}

#[derive(Serialize, Deserialize)]
struct TracesFile {
    format_version: u64,
    #[serde(flatten)]
    traces: Traces,
}

impl Store {
    pub fn traces(&self) -> Result<Traces, Error> {
        let path = self.traces_file();
        let repair = "delete it: a server's state is then kept, and its place named";
        let Some(found) = file::read_json::<TracesFile>(&path, repair)? else {
            return Ok(Traces::default());
        };
        check_format(found.format_version, FORMAT_VERSION).map_err(Error::invalid(&path))?;
        Ok(found.traces)
    }

    fn traces_file(&self) -> PathBuf {
        self.clients_dir().join("traces.json")
    }
}

impl WriteLock<'_> {
    pub fn change_traces(&self, change: impl FnOnce(&mut Traces)) -> Result<(), Error> {
        let before = self.traces()?;
        let mut traces = before.clone();
        change(&mut traces);
        if traces == before {
            return Ok(());
        }
        file::write_json(
            &self.traces_file(),
            &TracesFile { format_version: FORMAT_VERSION, traces },
        )
    }
}

/// Lists the folders that making `folder` would make.
pub fn missing_folders(folder: &Path) -> Vec<PathBuf> {
    let real = file::resolve(folder);
    real.ancestors().take_while(|one| one.symlink_metadata().is_err()).map(Path::to_owned).collect()
}

/// Removes those of the folders that are empty, the innermost first. The others stay in the set.
pub fn remove_empty_folders(folders: &mut BTreeSet<PathBuf>) {
    for folder in folders.iter().rev() {
        // This fails for a folder that has got other files since.
        let _ = std::fs::remove_dir(folder);
    }
    folders.retain(|folder| folder.exists());
}
