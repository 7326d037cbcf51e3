//! Meters and audits a gateway's calls without holding them up: a thread writes them in batches.

mod record;
mod saver;

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use stockade_policy::config::AuditSettings;

pub use self::record::{CallRecord, Outcome, ToolId};
use self::record::{Record, Timed};
use self::saver::Saver;
use crate::Store;
use crate::audit::{Attributed, Event, Identity, members};

/// Well under the second of records that a killed gateway may lose.
const BATCH_INTERVAL: Duration = Duration::from_millis(250);

/// Dropping the recorder writes what is left.
pub struct Recorder {
    inbox: Arc<Inbox>,
    /// Started by the first record. If the system has no thread to give, each record tries again.
    thread: Option<JoinHandle<()>>,
}

struct Inbox {
    batch: Mutex<Batch>,
    changed: Condvar,
    store: Store,
    warn: fn(&str),
}

#[derive(Default)]
struct Batch {
    records: Vec<Attributed<Timed>>,
    settings: AuditSettings,
    is_last: bool,
    /// Whether the thread waits for a record, and so has to be woken.
    is_awaited: bool,
}

impl Recorder {
    pub fn new(store: Store, warn: fn(&str)) -> Self {
        let inbox = Inbox { batch: Mutex::default(), changed: Condvar::new(), store, warn };
        Self { inbox: Arc::new(inbox), thread: None }
    }

    pub fn configure(&self, settings: &AuditSettings) {
        self.inbox.lock().settings.clone_from(settings);
    }

    pub fn call(&mut self, identity: Identity, call: CallRecord) {
        self.push(identity, Record::Call(call));
    }

    pub fn event(&mut self, identity: Identity, event: &impl Event) {
        self.push(identity, Record::Event { members: members(event) });
    }

    /// Writes every record so far, and blocks until that is done.
    pub fn flush(&mut self) {
        self.inbox.lock().is_last = true;
        self.inbox.changed.notify_one();
        match self.thread.take() {
            Some(thread) => drop(thread.join()),
            None => save_batches(&self.inbox),
        }
        // A later record starts another thread.
        self.inbox.lock().is_last = false;
    }

    fn push(&mut self, identity: Identity, record: Record) {
        let mut batch = self.inbox.lock();
        batch.records.push(Attributed(Timed { time: SystemTime::now(), record }, identity));
        if batch.is_awaited {
            batch.is_awaited = false;
            self.inbox.changed.notify_one();
        }
        drop(batch);
        if self.thread.is_none() {
            let inbox = Arc::clone(&self.inbox);
            self.thread = thread::Builder::new().spawn(move || save_batches(&inbox)).ok();
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Batch> {
        self.batch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_for_a_record(&self) {
        let mut batch = self.lock();
        while batch.records.is_empty() && !batch.is_last {
            batch.records.shrink_to_fit();
            batch.is_awaited = true;
            batch = self.changed.wait(batch).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Lets records gather for one interval, and moves them into `taken`, which must be empty.
    fn take_batch(&self, taken: &mut Batch) {
        let waited =
            self.changed.wait_timeout_while(self.lock(), BATCH_INTERVAL, |batch| !batch.is_last);
        let (mut batch, _) = waited.unwrap_or_else(PoisonError::into_inner);
        // A swap, so that both buffers keep their memory.
        std::mem::swap(&mut taken.records, &mut batch.records);
        taken.settings.clone_from(&batch.settings);
        taken.is_last = batch.is_last;
    }
}

fn save_batches(inbox: &Inbox) {
    let mut saver = Saver::new(inbox.store.clone(), inbox.warn);
    let mut batch = Batch::default();
    while !batch.is_last {
        inbox.take_batch(&mut batch);
        if batch.records.is_empty() && saver.is_up_to_date() {
            // The calls have ended for now, so the buffers give their memory back.
            batch.records.shrink_to_fit();
            inbox.wait_for_a_record();
        } else {
            saver.save(&mut batch.records, &batch.settings);
        }
    }
    saver.give_up();
}
