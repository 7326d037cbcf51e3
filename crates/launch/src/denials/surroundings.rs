//! What one launch can reach, as far as explaining its failures needs to know.

use std::path::{Path, PathBuf};

use stockade_redact::Redactor;
use stockade_sandbox::{Access, Backend, Confinement, Namespaces, Support};

use crate::guarded::GuardedPaths;

pub(crate) struct Surroundings {
    pub(crate) guarded_paths: GuardedPaths,
    pub(crate) confinement: Confinement,
    pub(crate) support: Support,
    pub(crate) redactor: Redactor,
    /// The program and its arguments, with placeholders filled in.
    pub(crate) command: Vec<String>,
    /// The values of the variables that the entry sets.
    pub(crate) variables: Vec<String>,
    /// The real paths that the entry's arguments name.
    pub(crate) argument_paths: Vec<PathBuf>,
    /// The addon's HOME.
    pub(crate) home: PathBuf,
    /// The addon's code, its HOME and its TMPDIR, which lie among Stockade's own folders.
    pub(crate) own_folders: Vec<PathBuf>,
    /// The folder that the process starts in.
    pub(crate) cwd: PathBuf,
    pub(crate) users_home: PathBuf,
    pub(crate) users_directory: PathBuf,
    /// What the user's variables name as sockets that hand over the account.
    pub(crate) account_sockets: Vec<PathBuf>,
    pub(crate) search_path: Vec<PathBuf>,
    /// The folders of the user's PATH that the process's PATH lacks.
    pub(crate) dropped_from_path: Vec<PathBuf>,
}

impl Surroundings {
    pub(super) fn has_namespaces(&self) -> bool {
        self.support.namespaces != Namespaces::None
    }

    pub(super) fn may_read(&self, real: &Path) -> bool {
        self.confinement.permits(real, Access::Read)
    }

    /// Whether the process is told that the path does not exist, whether or not it does.
    pub(super) fn hides(&self, path: &Path) -> bool {
        let is_in_own_tmp = self.has_namespaces() && path.starts_with("/tmp");
        (is_in_own_tmp || self.support.backend == Backend::Bubblewrap) && !self.may_read(path)
    }

    pub(super) fn is_own(&self, path: &Path) -> bool {
        self.own_folders.iter().any(|own| path.starts_with(own))
    }

    /// Whether the path is among Stockade's own files, and is inside or above the addon's folders.
    pub(super) fn is_around_own_folders(&self, path: &Path) -> bool {
        let is_above = self.own_folders.iter().any(|own| own.starts_with(path));
        self.guarded_paths.is_never_granted(path) && (is_above || self.is_own(path))
    }
}
