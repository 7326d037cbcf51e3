//! The audit log, as the rest of Stockade uses it.

use std::path::PathBuf;

use stockade_policy::config::AuditSettings;

use super::event::Event;
use super::folder::Folder;
use super::verify::{Verified, verify};
use super::writer::{Writer, push_now};
use crate::{Error, Store};

#[derive(Debug, Clone)]
pub struct AuditLog(Folder);

impl Store {
    pub fn audit_log(&self) -> AuditLog {
        AuditLog(Folder(self.data_dir.join("audit")))
    }
}

impl AuditLog {
    pub fn current(&self) -> PathBuf {
        self.0.current()
    }

    /// The oldest first.
    pub fn full_files(&self) -> Vec<PathBuf> {
        self.0.full_files()
    }

    pub fn record(&self, settings: &AuditSettings, event: &impl Event) -> Result<(), Error> {
        let mut writer = self.writer()?;
        writer.append(|chain| push_now(chain, event))?;
        writer.finish(settings)
    }

    /// Fails if a record was edited, removed or reordered.
    pub fn verify(&self) -> Result<Verified, Error> {
        verify(&self.0)
    }

    /// Waits for the log's lock.
    pub(crate) fn writer(&self) -> Result<Writer<'_>, Error> {
        Writer::lock(&self.0)
    }
}
