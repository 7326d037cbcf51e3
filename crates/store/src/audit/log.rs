//! The audit log, as the rest of Stockade uses it. Nothing here waits for another process.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use stockade_policy::config::AuditSettings;

use super::event::{Dated, Event, LogEvent, Now};
use super::folder::Folder;
use super::identity::{Attributed, Identity};
use super::period::{self, Oldest, PeriodReader};
use super::verify::{Verified, verify};
use super::waiting;
use super::writer::Writer;
use crate::{Error, Store};

/// The log's lock is released after this many, so that the log can rotate.
const MAX_RECORDS_PER_WRITE: usize = 4096;

#[derive(Debug, Clone)]
pub struct AuditLog(pub(super) Folder);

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
    pub fn full_files(&self) -> Result<Vec<PathBuf>, Error> {
        self.0.full_files()
    }

    /// Records what a command of Stockade's has done, which was run in `workspace`.
    pub fn record(
        &self,
        settings: &AuditSettings,
        workspace: &Path,
        event: &impl Event,
    ) -> Result<(), Error> {
        let identity = Identity::of_command(event, workspace);
        self.write(settings, &mut vec![Attributed(Now(event), identity)])
    }

    /// Finds the records from `since` on, and before `until`, without reading the others.
    pub fn read_period(
        &self,
        since: SystemTime,
        until: Option<SystemTime>,
    ) -> Result<PeriodReader, Error> {
        PeriodReader::open(&self.0, since, until)
    }

    pub fn oldest(&self) -> Result<Option<Oldest>, Error> {
        period::oldest(&self.0)
    }

    /// Fails if a record was edited, removed or reordered.
    pub fn verify(&self) -> Result<Verified, Error> {
        verify(&self.0)
    }

    /// The records that were made while another process held the log's lock, and that are not in
    /// the chain yet. Each is a line.
    pub fn waiting_records(&self) -> Result<String, Error> {
        waiting::read(&self.0.waiting())
    }

    /// Moves the waiting records into the chain, unless the log's lock is held.
    pub fn chain_waiting(&self, settings: &AuditSettings) -> Result<(), Error> {
        while !self.0.waiting().files()?.is_empty() {
            let Some(mut writer) = Writer::try_lock(&self.0)? else { break };
            writer.append(|_| {})?;
            writer.finish(settings)?;
        }
        Ok(())
    }

    /// Takes out of `records` those that it has written, even if it then fails.
    pub(crate) fn write(
        &self,
        settings: &AuditSettings,
        records: &mut Vec<impl Dated>,
    ) -> Result<(), Error> {
        self.chain_waiting(settings)?;
        while !records.is_empty() {
            let count = records.len().min(MAX_RECORDS_PER_WRITE);
            let Some(mut writer) = Writer::try_lock(&self.0)? else {
                waiting::add(&self.0.waiting(), &records[..count])?;
                records.drain(..count);
                continue;
            };
            writer.append(|chain| {
                for record in &records[..count] {
                    chain.push(record);
                }
            })?;
            records.drain(..count);
            writer.finish(settings)?;
        }
        self.chain_waiting(settings)
    }

    /// Notes that records were given up, so that the log marks the gap.
    pub(crate) fn note_lost(&self, count: u64) -> Result<(), Error> {
        match Writer::try_lock(&self.0)? {
            Some(writer) => writer.note_lost(count),
            None => waiting::add(&self.0.waiting(), &[Now(&LogEvent::RecordsLost { count })]),
        }
    }
}
