//! Saves batches to the meter and the audit log. What cannot be saved is kept for the next try.

use std::collections::BTreeMap;
use std::sync::Arc;

use stockade_diagnostics::explain;
use stockade_policy::config::AuditSettings;

use super::record::{Outcome, Record, Timed, ToolId};
use crate::audit::Attributed;
use crate::usage::{Count, Usage};
use crate::{Error, Store};

/// While the log cannot be written, the oldest records past this many are given up.
const MAX_UNWRITTEN_RECORDS: usize = 100_000;

pub(super) struct Saver {
    store: Store,
    warn: fn(&str),
    unsaved_usage: Usage,
    unwritten: Vec<Attributed<Timed>>,
    /// How many records were given up, and are not yet noted in the log's head.
    lost: u64,
    warnings_given: Vec<String>,
}

impl Saver {
    pub(super) fn new(store: Store, warn: fn(&str)) -> Self {
        Self {
            store,
            warn,
            unsaved_usage: Usage::default(),
            unwritten: Vec::new(),
            lost: 0,
            warnings_given: Vec::new(),
        }
    }

    pub(super) fn is_up_to_date(&self) -> bool {
        self.unwritten.is_empty() && self.lost == 0 && self.unsaved_usage.servers.is_empty()
    }

    /// Takes the records out of `batch`, and saves them after whatever is left from earlier tries.
    pub(super) fn save(&mut self, batch: &mut Vec<Attributed<Timed>>, settings: &AuditSettings) {
        self.count_calls(batch);
        if let Err(error) = self.save_usage() {
            self.warn_once(&error);
        }

        if let Err(error) = self.write_log(batch, settings) {
            self.warn_once(&error);
            self.unwritten.append(batch);
            let excess = self.unwritten.len().saturating_sub(MAX_UNWRITTEN_RECORDS);
            self.unwritten.drain(..excess);
            self.lost += excess as u64;
        }
    }

    /// Gives up the records that are still unwritten, since the gateway is ending.
    pub(super) fn give_up(mut self) {
        self.lost += self.unwritten.len() as u64;
        let lost = self.lost;
        if lost == 0 {
            return;
        }
        let mark = match self.note_lost() {
            Ok(()) => "the log will say so once it can be written",
            Err(_) => "the log has no mark of that",
        };
        (self.warn)(&format!("audit records were lost ({lost}); {mark}"));
    }

    fn count_calls(&mut self, batch: &[Attributed<Timed>]) {
        // Keyed by address, which is cheaper to compare than the names.
        let mut counts = BTreeMap::<*const ToolId, (&ToolId, Count)>::new();
        for Attributed(Timed { record, .. }, _) in batch {
            if let Record::Call(call) = record
                && call.is_metered
            {
                let entry = counts.entry(Arc::as_ptr(&call.tool));
                let (_, count) = entry.or_insert((&call.tool, Count::default()));
                count.calls += 1;
                count.errors += u64::from(matches!(call.outcome, Outcome::Error | Outcome::Failed));
            }
        }
        for (id, count) in counts.into_values() {
            self.unsaved_usage.add(&id.owner, &id.tool, count);
        }
    }

    fn save_usage(&mut self) -> Result<(), Error> {
        if !self.unsaved_usage.servers.is_empty() {
            self.store.add_usage(&self.unsaved_usage)?;
            self.unsaved_usage = Usage::default();
        }
        Ok(())
    }

    fn write_log(
        &mut self,
        batch: &mut Vec<Attributed<Timed>>,
        settings: &AuditSettings,
    ) -> Result<(), Error> {
        if self.lost > 0 {
            self.note_lost()?;
        }
        let log = self.store.audit_log();
        if !self.unwritten.is_empty() {
            log.write(settings, &mut self.unwritten)?;
            self.unwritten.shrink_to_fit();
        }
        log.write(settings, batch)
    }

    fn note_lost(&mut self) -> Result<(), Error> {
        self.store.audit_log().note_lost(self.lost)?;
        self.lost = 0;
        Ok(())
    }

    fn warn_once(&mut self, error: &Error) {
        let warning = explain(error);
        if !self.warnings_given.contains(&warning) {
            (self.warn)(&warning);
            self.warnings_given.push(warning);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::SystemTime;

    use super::*;
    use crate::audit::Identity;

    fn batch(count: usize) -> Vec<Attributed<Timed>> {
        let record = |number| Record::Event { members: format!(r#""event":"e","n":{number}"#) };
        let identity = Identity::new(None, "s", "/".as_ref());
        let timed = |number| Timed { time: SystemTime::now(), record: record(number) };
        (0..count).map(|number| Attributed(timed(number), identity.clone())).collect()
    }

    #[test]
    fn past_the_limit_the_oldest_records_give_way_to_a_mark() {
        let home = tempfile::tempdir().unwrap();
        let store = Store::at(home.path());
        let log = store.audit_log();
        let settings = AuditSettings {
            max_size: stockade_types::ByteSize(1 << 30),
            ..AuditSettings::default()
        };
        let mut saver = Saver::new(store, |_| {});

        fs::create_dir_all(log.current()).unwrap();
        saver.save(&mut batch(MAX_UNWRITTEN_RECORDS + 3), &settings);
        assert!(!saver.is_up_to_date());
        fs::remove_dir(log.current()).unwrap();
        saver.save(&mut Vec::new(), &settings);

        assert!(saver.is_up_to_date());
        assert_eq!(log.verify().unwrap().records, 1 + MAX_UNWRITTEN_RECORDS as u64);
        let text = fs::read_to_string(log.current()).unwrap();
        let mut lines = text.lines();
        assert!(lines.next().unwrap().contains(r#""event":"records_lost","count":3,"#));
        assert!(lines.next().unwrap().contains(r#""n":3,"#));
    }
}
