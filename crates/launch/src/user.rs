//! The user's surroundings, read once.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use stockade_sandbox::Scratch;
use stockade_store::{Store, file};
use stockade_types::template;
use zeroize::Zeroizing;

use crate::Error;

#[derive(Clone)]
pub struct UserContext {
    pub env: BTreeMap<OsString, OsString>,
    /// A real path, as are the others.
    pub home: PathBuf,
    pub store: Store,
    /// What `{workspace}` would be. See [`crate::check_workspace`].
    pub directory: PathBuf,
    pub landlock_abi_at_most: Option<u32>,
    /// Further real paths that no grant opens, such as a token's file.
    pub secret_files: Vec<PathBuf>,
    /// Values that are stored only once the addon that is being tried with them works.
    pub pending_secrets: Vec<(String, Zeroizing<String>)>,
    scratch_root: OnceLock<PathBuf>,
}

impl UserContext {
    pub fn detect() -> Result<Self, Error> {
        let home = std::env::home_dir().filter(|home| home.is_absolute()).ok_or(Error::NoHome)?;
        let directory = std::env::current_dir().unwrap_or_else(|_| "/".into());
        Self::new(&home, directory, std::env::vars_os().collect())
    }

    pub fn new(
        home: &Path,
        directory: PathBuf,
        env: BTreeMap<OsString, OsString>,
    ) -> Result<Self, Error> {
        let home = file::resolve(home);
        let abi = env.get(OsStr::new("STOCKADE_LANDLOCK_ABI")).map(|abi| abi.to_string_lossy());
        let abi = abi.map(|abi| abi.parse().map_err(|_| Error::BadAbi(abi.into_owned())));
        Ok(Self {
            store: Store::locate(&home, |name| env.get(OsStr::new(name)).cloned()),
            directory,
            landlock_abi_at_most: abi.transpose()?,
            secret_files: Vec::new(),
            pending_secrets: Vec::new(),
            scratch_root: OnceLock::new(),
            env,
            home,
        })
    }

    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.env.get(OsStr::new(name)).map(OsString::as_os_str).filter(|value| !value.is_empty())
    }

    /// The absolute entries of PATH. A relative one would find a project's file.
    pub fn search_path(&self) -> Vec<PathBuf> {
        let path = self.variable("PATH").unwrap_or("/usr/local/bin:/usr/bin:/bin".as_ref());
        std::env::split_paths(path).filter(|folder| folder.is_absolute()).collect()
    }

    /// A stored path with its `~` and placeholders filled in.
    pub fn expand_path(&self, stored: &str, data: &Path) -> PathBuf {
        self.expand_home(template::expand(stored, &self.directory, data))
    }

    pub fn expand_home(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let path = path.strip_prefix("~").map_or_else(|_| path.into(), |rest| self.home.join(rest));
        path.components().collect()
    }

    /// A path as a user would write it.
    pub fn abbreviate(&self, path: &Path) -> String {
        match path.strip_prefix(&self.home) {
            Ok(rest) if rest.as_os_str().is_empty() => "~".to_owned(),
            Ok(rest) if self.home != Path::new("/") => format!("~/{}", rest.display()),
            _ => path.display().to_string(),
        }
    }

    /// A new private folder, which no grant reaches.
    pub fn scratch(&self) -> Result<Scratch, Error> {
        self.scratch_root().and_then(Scratch::create_in).map_err(Error::Prepare)
    }

    /// Not in `/tmp` if that can be helped: a grant of `/tmp` would have to be split around it.
    pub(crate) fn scratch_root(&self) -> io::Result<&Path> {
        let uid = rustix::process::geteuid().as_raw();
        let claim = |base: &OsStr| {
            let root = fs::canonicalize(base).ok()?.join(format!("stockade-{uid}"));
            let _ = DirBuilder::new().mode(0o700).create(&root);
            let found = fs::symlink_metadata(&root).ok()?;
            let is_ours = found.is_dir() && found.uid() == uid && found.mode() & 0o077 == 0;
            // Inside another sandbox the folder can exist and still be closed, or read-only.
            let is_writable = rustix::fs::access(&root, rustix::fs::Access::WRITE_OK).is_ok();
            (is_ours && is_writable && fs::File::open(&root).is_ok()).then_some(root)
        };
        let bases = [Some("/var/tmp".as_ref()), self.variable("TMPDIR"), Some("/tmp".as_ref())];
        if let Some(root) = self.scratch_root.get().filter(|root| root.is_dir()) {
            return Ok(root);
        }
        match bases.into_iter().flatten().find_map(claim) {
            Some(root) => Ok(self.scratch_root.get_or_init(|| root)),
            None => Err(io::Error::other("none of /var/tmp, TMPDIR and /tmp can be written")),
        }
    }
}
