//! Bytes that wait for one reader. Queueing never blocks, so a slow reader holds up only itself.

use std::cell::{Cell, RefCell};

use stockade_mcp::framing::KEPT_CAPACITY;
use stockade_mcp::reply::Reply;
use stockade_mcp::write;
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Outbox {
    queued: RefCell<Vec<u8>>,
    /// The buffer of the last batch, which takes the place of `queued` for the next.
    spare: RefCell<Vec<u8>>,
    /// How many bytes the writer has taken and has not written yet.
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

    pub(crate) fn push_line(&self, message: &str) {
        self.push(|out| write::line(out, message));
    }

    pub(crate) fn push_response(&self, id: &str, reply: &Reply<'_>) {
        self.push(|out| write::response(out, id, reply));
    }

    /// Queues a message that may be lost. It is dropped if more than `max_unread` bytes wait already.
    pub(crate) fn push_line_if_room(&self, message: &str, max_unread: usize) {
        if self.len() <= max_unread {
            self.push_line(message);
        }
    }

    /// Takes all that is queued, for a reader that is done with the bytes at once.
    pub(crate) fn take(&self) -> Vec<u8> {
        self.drained.notify_waiters();
        self.queued.take()
    }

    /// Waits until something is queued.
    pub(crate) async fn filled(&self) {
        while self.queued.borrow().is_empty() {
            self.filled.notified().await;
        }
    }

    /// How many bytes have not reached the reader.
    pub(crate) fn len(&self) -> usize {
        self.queued.borrow().len() + self.in_flight.get()
    }

    /// Waits for more bytes, and puts them in `batch`. The previous batch counts as written.
    pub(crate) async fn next_batch(&self, batch: &mut Vec<u8>) {
        batch.clear();
        batch.shrink_to(KEPT_CAPACITY);
        self.spare.replace(std::mem::take(batch));
        self.in_flight.set(0);
        self.drained.notify_waiters();
        self.filled().await;
        *batch = self.queued.replace(self.spare.take());
        self.in_flight.set(batch.len());
    }

    /// Frees the room that earlier messages needed.
    pub(crate) fn shrink(&self) {
        self.spare.take();
        self.queued.borrow_mut().shrink_to_fit();
    }

    /// Waits until at most `max_unread` bytes have not reached the reader.
    pub(crate) async fn drained_to(&self, max_unread: usize) {
        while self.len() > max_unread {
            self.drained.notified().await;
        }
    }
}
