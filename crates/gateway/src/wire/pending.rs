//! The requests that the gateway has sent to one party, and whose replies it waits for.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use stockade_mcp::reply::Reply;
use tokio::sync::oneshot;

#[derive(Default)]
pub(crate) struct Pending {
    last_id: Cell<u64>,
    waiting: RefCell<HashMap<u64, oneshot::Sender<Reply<'static>>>>,
}

impl Pending {
    /// An id is never used twice, so a late reply cannot reach another request.
    pub(crate) fn next_id(&self) -> u64 {
        self.last_id.update(|id| id + 1);
        self.last_id.get()
    }

    pub(crate) fn last_id(&self) -> u64 {
        self.last_id.get()
    }

    pub(crate) fn awaited_ids(&self) -> Vec<u64> {
        let waiting = self.waiting.borrow();
        waiting.iter().filter(|(_, sender)| !sender.is_closed()).map(|(id, _)| *id).collect()
    }

    /// Waits for the reply to the request that has this id.
    pub(crate) fn expect(&self, id: u64) -> oneshot::Receiver<Reply<'static>> {
        let (sender, receiver) = oneshot::channel();
        let mut waiting = self.waiting.borrow_mut();
        waiting.retain(|_, sender| !sender.is_closed());
        waiting.insert(id, sender);
        receiver
    }

    /// Hands a reply to whoever waits for it. Returns false if nobody does.
    pub(crate) fn resolve(&self, id: u64, reply: Reply<'_>) -> bool {
        let Some(sender) = self.waiting.borrow_mut().remove(&id) else { return false };
        // The receiver may have timed out.
        let _ = sender.send(reply.into_owned());
        true
    }

    /// Stops waiting for a reply. Returns false if the reply has come already.
    pub(crate) fn forget(&self, id: u64) -> bool {
        self.waiting.borrow_mut().remove(&id).is_some()
    }

    pub(crate) fn is_waiting_for(&self, id: u64) -> bool {
        self.waiting.borrow().get(&id).is_some_and(|sender| !sender.is_closed())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.borrow().is_empty()
    }
}

/// Reads an id that the gateway made, from raw JSON. Some servers echo a number back as a string,
/// or as a float.
pub(crate) fn parse_id(raw: &str) -> Option<u64> {
    raw.trim_matches('"').trim_end_matches(".0").parse().ok()
}
