//! One connected client.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::Notify;

use crate::outbox::Outbox;

#[derive(Default)]
pub(crate) struct Client {
    pub(crate) outbox: Outbox,
    /// The list of tools that it has, until it is told that the list changed.
    pub(crate) seen_listing: RefCell<Option<Vec<u8>>>,
    open_requests: Cell<usize>,
    settled: Notify,
}

impl Client {
    /// Waits until every request has been answered.
    pub(crate) async fn settled(&self) {
        while self.open_requests.get() > 0 {
            self.settled.notified().await;
        }
    }
}

/// A request that is still to be answered.
pub(crate) struct Open(pub(crate) Rc<Client>);

impl Open {
    pub(crate) fn new(client: &Rc<Client>) -> Self {
        client.open_requests.update(|open| open + 1);
        Self(Rc::clone(client))
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.0.open_requests.update(|open| open - 1);
        if self.0.open_requests.get() == 0 {
            self.0.settled.notify_waiters();
        }
    }
}
