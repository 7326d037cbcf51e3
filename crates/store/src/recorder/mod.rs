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
use crate::audit::{Event, members};

/// Well under the second of records that a killed gateway may lose.
const BATCH_INTERVAL: Duration = Duration::from_millis(250);

/// Dropping the recorder writes what is left.
pub struct Recorder {
    inbox: Arc<Inbox>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Inbox {
    batch: Mutex<Batch>,
    changed: Condvar,
}

#[derive(Default)]
struct Batch {
    records: Vec<Timed>,
    settings: AuditSettings,
    is_last: bool,
}

impl Recorder {
    pub fn start(store: Store, warn: fn(&str)) -> std::io::Result<Self> {
        let inbox = Arc::<Inbox>::default();
        let threads_inbox = Arc::clone(&inbox);
        let thread = thread::Builder::new()
            .spawn(move || save_batches(&threads_inbox, Saver::new(store, warn)))?;
        Ok(Self { inbox, thread: Some(thread) })
    }

    pub fn configure(&self, settings: &AuditSettings) {
        self.inbox.lock().settings.clone_from(settings);
    }

    pub fn call(&self, call: CallRecord) {
        self.push(Record::Call(call));
    }

    pub fn event(&self, event: &impl Event) {
        self.push(Record::Event { members: members(event) });
    }

    fn push(&self, record: Record) {
        let mut batch = self.inbox.lock();
        batch.records.push(Timed { time: SystemTime::now(), record });
        if batch.records.len() == 1 {
            self.inbox.changed.notify_one();
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.inbox.lock().is_last = true;
        self.inbox.changed.notify_one();
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

impl Inbox {
    fn lock(&self) -> MutexGuard<'_, Batch> {
        self.batch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_for_a_record(&self) {
        let is_idle = |batch: &mut Batch| batch.records.is_empty() && !batch.is_last;
        drop(self.changed.wait_while(self.lock(), is_idle));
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

fn save_batches(inbox: &Inbox, mut saver: Saver) {
    let mut batch = Batch::default();
    while !batch.is_last {
        if saver.is_up_to_date() {
            inbox.wait_for_a_record();
        }
        inbox.take_batch(&mut batch);
        saver.save(&mut batch.records, &batch.settings);
    }
    saver.give_up();
}
