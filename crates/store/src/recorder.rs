//! Meters and audits calls beside their way: a thread writes them in batches.

use std::collections::HashMap;
use std::io::Write;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use stockade_diagnostics::{explain, text};
use stockade_policy::config::AuditSettings;

use crate::usage::{Count, Usage};
use crate::{Store, audit};

/// Well under the second that a killed gateway may lose.
const BATCH_EVERY: Duration = Duration::from_millis(250);
const LONGEST_TOOL_NAME: usize = 200;

/// A tool, by the name that its addon gives it.
#[derive(Debug, PartialEq, Eq)]
pub struct ToolId {
    addon: String,
    tool: String,
    /// The start of its calls' records, made once.
    members: String,
}

impl ToolId {
    pub fn new(addon: &str, tool: &str) -> Self {
        let tool = text::shorten(tool, LONGEST_TOOL_NAME).into_owned();
        let members =
            audit::members("call", &json!({ "addon": addon, "tool": tool, "output": "untrusted" }));
        Self { addon: addon.to_owned(), tool, members }
    }

    pub fn addon(&self) -> &str {
        &self.addon
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Ok,
    /// The addon answered with an error.
    Error,
    /// No answer came.
    Failed,
    Cancelled,
}

#[derive(Debug)]
pub struct CallRecord {
    pub tool: Arc<ToolId>,
    pub outcome: Outcome,
    pub bytes: usize,
    pub took: Duration,
    pub redacted: bool,
    pub metered: bool,
}

enum Event {
    Call(CallRecord),
    Other(String),
}

#[derive(Default)]
struct Queue {
    events: Vec<(SystemTime, Event)>,
    settings: AuditSettings,
    is_closing: bool,
}

/// Dropping it writes what is left.
pub struct Recorder {
    shared: Arc<(Mutex<Queue>, Condvar)>,
    writer: Option<JoinHandle<()>>,
}

impl Recorder {
    pub fn start(store: Store, warn: fn(&str)) -> std::io::Result<Self> {
        let shared = Arc::<(Mutex<Queue>, Condvar)>::default();
        let own = Arc::clone(&shared);
        let writer = thread::Builder::new().spawn(move || {
            Writer { store, warn, unsaved: Usage::default(), warned: Vec::new() }.run(&own)
        })?;
        Ok(Self { shared, writer: Some(writer) })
    }

    pub fn configure(&self, settings: &AuditSettings) {
        lock(&self.shared.0).settings.clone_from(settings);
    }

    pub fn call(&self, call: CallRecord) {
        self.push(Event::Call(call));
    }

    pub fn event(&self, event: &str, details: &Value) {
        self.push(Event::Other(audit::members(event, details)));
    }

    fn push(&self, event: Event) {
        let mut queue = lock(&self.shared.0);
        queue.events.push((SystemTime::now(), event));
        if queue.events.len() == 1 {
            self.shared.1.notify_one();
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        lock(&self.shared.0).is_closing = true;
        self.shared.1.notify_one();
        self.writer.take().map(JoinHandle::join);
    }
}

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

struct Writer {
    store: Store,
    warn: fn(&str),
    /// Kept until it has been saved, so that a passing failure loses no count.
    unsaved: Usage,
    warned: Vec<String>,
}

impl Writer {
    fn run(mut self, (queue, wake): &(Mutex<Queue>, Condvar)) {
        let mut batch = Vec::new();
        loop {
            let waiting =
                wake.wait_while(lock(queue), |queue| queue.events.is_empty() && !queue.is_closing);
            let waiting = waiting.unwrap_or_else(PoisonError::into_inner);
            let gathered = wake.wait_timeout_while(waiting, BATCH_EVERY, |queue| !queue.is_closing);
            let (mut gathered, _) = gathered.unwrap_or_else(PoisonError::into_inner);
            std::mem::swap(&mut batch, &mut gathered.events);
            let (settings, is_closing) = (gathered.settings.clone(), gathered.is_closing);
            drop(gathered);

            for error in [self.meter(&batch), self.audit(&batch, &settings)]
                .into_iter()
                .filter_map(Result::err)
            {
                let warning = explain(&error);
                if !self.warned.contains(&warning) {
                    (self.warn)(&warning);
                    self.warned.push(warning);
                }
            }
            batch.clear();
            if is_closing {
                return;
            }
        }
    }

    fn meter(&mut self, batch: &[(SystemTime, Event)]) -> Result<(), crate::Error> {
        let mut counts = HashMap::<*const ToolId, (&ToolId, Count)>::new();
        for (_, event) in batch {
            if let Event::Call(CallRecord { tool, outcome, metered: true, .. }) = event {
                let (_, count) =
                    counts.entry(Arc::as_ptr(tool)).or_insert((tool, Count::default()));
                count.calls += 1;
                count.errors += u64::from(matches!(outcome, Outcome::Error | Outcome::Failed));
            }
        }
        counts.values().for_each(|(id, count)| self.unsaved.add(&id.addon, &id.tool, *count));
        if !self.unsaved.servers.is_empty() {
            self.store.add_usage(&self.unsaved)?;
            self.unsaved = Usage::default();
        }
        Ok(())
    }

    fn audit(
        &self,
        batch: &[(SystemTime, Event)],
        settings: &AuditSettings,
    ) -> Result<(), crate::Error> {
        // In parts, so that the log can rotate between them and other writers get their turn.
        batch.chunks(4096).try_for_each(|part| {
            self.store.audit_log().append(settings, |chain| {
                part.iter().for_each(|(time, event)| chain.push(*time, |out| event.write(out)));
            })
        })
    }
}

impl Event {
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Other(members) => out.extend_from_slice(members.as_bytes()),
            Self::Call(CallRecord { tool, outcome, bytes, took, redacted, .. }) => {
                let outcome = match outcome {
                    Outcome::Ok => "ok",
                    Outcome::Error => "error",
                    Outcome::Failed => "failed",
                    Outcome::Cancelled => "cancelled",
                };
                out.extend_from_slice(tool.members.as_bytes());
                let _ = write!(
                    out,
                    ",\"outcome\":\"{outcome}\",\"bytes\":{bytes},\"ms\":{}",
                    took.as_millis() as u64
                );
                out.extend_from_slice(if *redacted { b",\"redacted\":true" } else { b"" });
            }
        }
    }
}
