//! Reads the audit log and the addons' logs.

use std::path::{Path, PathBuf};

pub use stockade_store::Verified;
use stockade_store::file::Follower;

use crate::addons::{failed_trial, installed_entry};
use crate::context::Ops;
use crate::error::Error;

/// A log that rotates. Its lines are read once each, the oldest first.
pub struct Log {
    /// The oldest first.
    rotated: Vec<PathBuf>,
    current: Follower,
    exists: bool,
}

impl Log {
    pub fn audit(ops: &Ops) -> Self {
        let log = ops.store().audit_log();
        Self::new(log.full_files(), &log.current())
    }

    /// What an addon has printed. The log of a removed addon can still be read, and so can that
    /// of a failed trial start.
    pub fn of_addon(ops: &Ops, name: &str) -> Result<Self, Error> {
        let installed = || installed_entry(ops, &ops.config()?, name);
        let addon = match name.parse() {
            Ok(addon) => addon,
            Err(_) => installed()?.name,
        };
        let is_only_tried =
            ops.config().is_ok_and(|config| failed_trial(ops, &config, name).is_some());
        let store = ops.store();
        let files =
            if is_only_tried { store.failed_trial_log(&addon) } else { store.addon_log(&addon) };
        let log = Self::new(vec![files.previous], &files.current);
        if !log.exists {
            installed()?;
        }
        Ok(log)
    }

    fn new(rotated: Vec<PathBuf>, current: &Path) -> Self {
        let exists = current.exists() || rotated.iter().any(|path| path.exists());
        Self { rotated, current: Follower::new(current), exists }
    }

    pub fn exists(&self) -> bool {
        self.exists
    }

    /// The text of each file so far. Files are read one at a time, since a log can be large.
    pub fn history(&mut self) -> impl Iterator<Item = Result<String, Error>> {
        // The current file is opened first, so that no line is lost if it is rotated meanwhile.
        let newest = self.new_lines();
        let older = self.rotated.iter().map(|path| Ok(Follower::new(path).new_lines()?));
        older.chain([newest])
    }

    /// The whole lines that were written since the last read.
    pub fn new_lines(&mut self) -> Result<String, Error> {
        Ok(self.current.new_lines()?)
    }
}

/// Checks that no record of the audit log was edited or removed.
pub fn verify_audit_log(ops: &Ops) -> Result<Verified, Error> {
    Ok(ops.store().audit_log().verify()?)
}
