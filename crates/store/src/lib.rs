//! Stockade's files. Readers take no lock, since every write replaces a file whole; writers
//! hold [`WriteLock`].
//!
//! Internal to Stockade: no stable API.

#![forbid(unsafe_code)]

mod addon_log;
pub mod audit;
mod clients;
mod config_edit;
mod console;
mod error;
pub mod file;
mod installed;
mod keys;
mod logins;
mod masks;
mod oracles;
mod org;
mod plugins;
mod receipt;
mod recorder;
mod registry;
mod rules;
mod secrets;
mod tool_record;
mod usage;

use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use stockade_types::AddonName;

pub use addon_log::AddonLog;
pub use audit::{AuditLog, Verified};
pub use config_edit::{ConfigEdit, to_toml, to_toml_text};
pub use error::Error;
pub use installed::{Installed, Record};
pub use keys::read_signing_key;
pub use oracles::InstalledOracle;
pub use plugins::{Approval, FoundPlugin, Plugin};
pub use receipt::{Additions, Receipt};
pub use recorder::{CallRecord, Outcome, Recorder, ToolId};
pub use registry::{sidecar_of, verify_registry};
pub use rules::{RulesWatch, project_file};
pub use secrets::{Keeping, KeyringError, SecretName, Secrets};
pub use usage::{Count, ServerUsage, Usage};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Store {
    config_dir: PathBuf,
    data_dir: PathBuf,
    /// A further signed floor, named by a variable. It adds to the installed one.
    named_floor: Option<PathBuf>,
    named_plugins: Option<PathBuf>,
}

impl Store {
    pub fn locate(home: &Path, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let path = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let named_floor = path("LEANCTX_ORG_POLICY");
        let named_plugins = path("LEAN_CTX_PLUGINS_DIR").map(|folder| file::resolve(&folder));
        if let Some(folder) = path("STOCKADE_HOME") {
            return Self { named_floor, named_plugins, ..Self::at(&folder) };
        }
        // The XDG specification has a relative path ignored.
        let base =
            |name, default| path(name).filter(|p| p.is_absolute()).unwrap_or(home.join(default));
        Self {
            config_dir: file::resolve(&base("XDG_CONFIG_HOME", ".config").join("stockade")),
            data_dir: file::resolve(&base("XDG_DATA_HOME", ".local/share").join("stockade")),
            named_floor,
            named_plugins,
        }
    }

    /// One folder for both config and data.
    pub fn at(folder: &Path) -> Self {
        let folder = file::resolve(folder);
        Self {
            config_dir: folder.clone(),
            data_dir: folder,
            named_floor: None,
            named_plugins: None,
        }
    }

    pub fn config_dir(&self) -> &Path {
        &self.config_dir
    }

    pub fn data_dir(&self) -> &Path {
        &self.data_dir
    }

    pub fn config_file(&self) -> PathBuf {
        self.config_dir.join("config.toml")
    }

    /// Holds one folder for each install of this addon.
    pub fn code_dir(&self, addon: &AddonName) -> PathBuf {
        self.code_root().join(addon.as_str())
    }

    pub fn code_root(&self) -> PathBuf {
        self.addons_dir().join("code")
    }

    /// The addon's lasting HOME: its `{data}`.
    pub fn addon_home(&self, addon: &AddonName) -> PathBuf {
        self.addons_dir().join("data").join(addon.as_str())
    }

    fn addons_dir(&self) -> PathBuf {
        self.data_dir.join("addons")
    }

    /// Waits until no other Stockade is changing state. The kernel frees the lock if we die.
    pub fn lock(&self) -> Result<WriteLock<'_>, Error> {
        let path = &self.config_dir;
        loop {
            file::create_private_dir(path)?;
            let locked = File::open(path).and_then(|folder| {
                folder.lock()?;
                Ok((folder.metadata()?.nlink() > 0).then_some(folder))
            });
            // A failed first install takes away the folder that it made, perhaps as we wait.
            match locked {
                Ok(Some(folder)) => return Ok(WriteLock { store: self, _folder: folder }),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(Error::io("lock", path)(error));
                }
                _ => {}
            }
        }
    }
}

/// The right to change state.
pub struct WriteLock<'a> {
    store: &'a Store,
    _folder: File,
}

impl Deref for WriteLock<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}
