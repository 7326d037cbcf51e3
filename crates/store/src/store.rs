//! Where Stockade's folders are, and the lock that writers take. Each kind of file adds its own
//! methods to [`Store`] and [`WriteLock`], in the module for that kind.

use std::ffi::OsString;
use std::fs::File;
use std::io::ErrorKind;
use std::ops::Deref;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use stockade_types::AddonName;

use crate::{Error, file};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Store {
    pub(crate) config_dir: PathBuf,
    pub(crate) data_dir: PathBuf,
    /// The signed policy that `LEANCTX_ORG_POLICY` names. It applies besides the installed one.
    pub(crate) extra_org_policy: Option<PathBuf>,
    /// The folder that `LEAN_CTX_PLUGINS_DIR` names, in place of the usual folder of plugins.
    pub(crate) plugins_override: Option<PathBuf>,
}

/// The right to change state. Only one process holds it at a time.
pub struct WriteLock<'a> {
    store: &'a Store,
    /// The config's folder, on which the lock is taken. Closing it releases the lock.
    _folder: File,
}

impl Store {
    /// Finds the user's store. `variable` looks up one of the user's environment variables.
    pub fn locate(home: &Path, variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let path_in = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let extra_org_policy = path_in("LEANCTX_ORG_POLICY");
        let plugins_override = path_in("LEAN_CTX_PLUGINS_DIR").map(|folder| file::resolve(&folder));
        if let Some(folder) = path_in("STOCKADE_HOME") {
            return Self { extra_org_policy, plugins_override, ..Self::at(&folder) };
        }
        let xdg_folder = |name, default| {
            // The XDG specification says to ignore a relative path.
            let base = path_in(name).filter(|path| path.is_absolute());
            file::resolve(&base.unwrap_or_else(|| home.join(default)).join("stockade"))
        };
        Self {
            config_dir: xdg_folder("XDG_CONFIG_HOME", ".config"),
            data_dir: xdg_folder("XDG_DATA_HOME", ".local/share"),
            extra_org_policy,
            plugins_override,
        }
    }

    /// A store that keeps both its config and its data in one folder.
    pub fn at(folder: &Path) -> Self {
        let folder = file::resolve(folder);
        Self {
            config_dir: folder.clone(),
            data_dir: folder,
            extra_org_policy: None,
            plugins_override: None,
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

    /// The folder that holds one folder for each install of this addon.
    pub fn code_dir(&self, addon: &AddonName) -> PathBuf {
        self.code_root().join(addon.as_str())
    }

    pub fn code_root(&self) -> PathBuf {
        self.addons_dir().join("code")
    }

    /// The addon's HOME, which is kept between launches. `{data}` stands for it.
    pub fn addon_home(&self, addon: &AddonName) -> PathBuf {
        self.homes_root().join(addon.as_str())
    }

    pub fn homes_root(&self) -> PathBuf {
        self.addons_dir().join("data")
    }

    pub(crate) fn addons_dir(&self) -> PathBuf {
        self.data_dir.join("addons")
    }

    /// Waits until no other Stockade is changing state, as [`file::lock`] does. The kernel releases
    /// the lock if this process dies.
    pub fn lock(&self) -> Result<WriteLock<'_>, Error> {
        let path = &self.config_dir;
        // A failed first install deletes the folder that it made, perhaps while this process waits.
        // The folder is then made again.
        loop {
            file::create_private_dir(path)?;
            let folder = match File::open(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                opened => opened.map_err(Error::io("lock", path))?,
            };
            file::lock(&folder, path)?;
            if folder.metadata().map_err(Error::io("lock", path))?.nlink() > 0 {
                return Ok(WriteLock { store: self, _folder: folder });
            }
        }
    }
}

impl Deref for WriteLock<'_> {
    type Target = Store;

    fn deref(&self) -> &Store {
        self.store
    }
}
