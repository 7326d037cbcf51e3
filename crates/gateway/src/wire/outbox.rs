//! Bytes waiting for one peer. Queueing never blocks, so a slow peer holds up only itself.

use std::cell::{Cell, RefCell};

use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Outbox {
    queued: RefCell<Vec<u8>>,
    /// Taken by the writer, and not yet written.
    in_flight: Cell<usize>,
    filled: Notify,
    drained: Notify,
}

impl Outbox {
    pub(crate) fn push(&self, write: impl FnOnce(&mut Vec<u8>)) {
        let mut queued = self.queued.borrow_mut();
        if queued.is_empty() {
            self.filled.notify_one();
        }
        write(&mut queued);
    }

    /// For what may be lost, rather than pile up for a peer that has stopped reading.
    pub(crate) fn offer(&self, most_unread: usize, write: impl FnOnce(&mut Vec<u8>)) {
        if self.len() <= most_unread {
            self.push(write);
        }
    }

    /// All that is queued, for a reader that is done with it at once.
    pub(crate) fn take(&self) -> Vec<u8> {
        self.drained.notify_waiters();
        self.queued.take()
    }

    pub(crate) async fn filled(&self) {
        while self.queued.borrow().is_empty() {
            self.filled.notified().await;
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.queued.borrow().len() + self.in_flight.get()
    }

    /// Waits for bytes, and swaps them for the batch before, which has now been written.
    pub(crate) async fn next_batch(&self, batch: &mut Vec<u8>) {
        batch.clear();
        batch.shrink_to(stockade_mcp::framing::KEPT_CAPACITY);
        self.in_flight.set(0);
        self.drained.notify_waiters();
        self.filled().await;
        std::mem::swap(batch, &mut self.queued.borrow_mut());
        self.in_flight.set(batch.len());
    }

    pub(crate) async fn drained_to(&self, most: usize) {
        while self.len() > most {
            self.drained.notified().await;
        }
    }
}
