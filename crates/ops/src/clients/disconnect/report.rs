//! What a disconnect has done, or would do.

use std::path::PathBuf;

use stockade_clients::MEMORY_FILE;
use stockade_types::AddonName;

use crate::error::Error;

#[derive(Default)]
pub struct Disconnected {
    pub restored: Vec<Restored>,
    /// The edited files that are no longer there.
    pub gone: Vec<PathBuf>,
    pub backups: PathBuf,
    /// Why a file or a server's state could not be put back. Nothing of it has been lost.
    pub failures: Vec<Error>,
    pub remaining: Vec<Remaining>,
    pub state: Vec<State>,
    /// The projects' locks that an import had created, and that went with it.
    pub removed_locks: Vec<PathBuf>,
    pub kept_locks: Vec<PathBuf>,
    /// The addons and plugins that no client had before Stockade. Listed only if all are disconnected.
    pub unserved: Vec<String>,
}

pub struct Restored {
    pub path: PathBuf,
    pub is_tracked: bool,
    /// Whether a marker stands where the keyring did not give back a secret.
    pub has_markers: bool,
}

/// An entry that still runs Stockade, since someone else wrote it.
pub struct Remaining {
    pub name: String,
    pub file: PathBuf,
    pub is_tracked: bool,
}

/// Something that a server has saved in its private HOME.
pub struct State {
    pub addon: AddonName,
    pub path: PathBuf,
    pub fate: Fate,
}

/// `origin` is the file that the server uses without Stockade.
pub enum Fate {
    PutBack {
        origin: PathBuf,
    },
    /// Both files stay.
    OriginHasChanged {
        origin: PathBuf,
    },
    /// Both files stay, since the client's file `by` still leads to the addon.
    StillUsed {
        origin: PathBuf,
        by: PathBuf,
    },
    /// Stockade knows no other place for these files, which are relative to the state's path.
    Stays {
        files: Vec<PathBuf>,
    },
}

impl State {
    /// The memory server's file, if this has one that will not go back by itself.
    pub fn stranded_memory(&self) -> Option<PathBuf> {
        match &self.fate {
            Fate::OriginHasChanged { .. } => Some(self.path.clone()),
            Fate::Stays { files } if files.contains(&MEMORY_FILE.into()) => {
                Some(self.path.join(MEMORY_FILE))
            }
            Fate::Stays { .. } | Fate::PutBack { .. } | Fate::StillUsed { .. } => None,
        }
    }
}
