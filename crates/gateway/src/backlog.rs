//! Counts the runs of observing hooks that have not finished, and limits them.

use std::cell::Cell;

use tokio::sync::Notify;

const MAX_WAITING_RUNS: usize = 4096;
const MAX_WAITING_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct Backlog {
    runs: Cell<usize>,
    /// The size of those runs' input.
    bytes: Cell<usize>,
    pub(crate) has_warned: Cell<bool>,
    /// Set when the gateway has stopped, after which no run may start.
    pub(crate) is_closed: Cell<bool>,
    shrunk: Notify,
}

impl Backlog {
    pub(crate) fn is_full(&self) -> bool {
        self.runs.get() >= MAX_WAITING_RUNS || self.bytes.get() > MAX_WAITING_BYTES
    }

    pub(crate) fn add(&self, input_bytes: usize) {
        self.runs.update(|runs| runs + 1);
        self.bytes.update(|bytes| bytes + input_bytes);
    }

    pub(crate) fn remove(&self, input_bytes: usize) {
        self.runs.update(|runs| runs - 1);
        self.bytes.update(|bytes| bytes - input_bytes);
        self.shrunk.notify_waiters();
    }

    pub(crate) async fn emptied(&self) {
        while self.runs.get() > 0 {
            self.shrunk.notified().await;
        }
    }
}
