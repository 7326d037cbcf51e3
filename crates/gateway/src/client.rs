//! One connected client.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use tokio::sync::Notify;
use tokio::task::AbortHandle;

use crate::outbox::Outbox;

#[derive(Default)]
pub(crate) struct Client {
    pub(crate) outbox: Outbox,
    /// The list of tools that it has, until it is told that the list changed.
    pub(crate) seen_listing: RefCell<Option<Vec<u8>>>,
    open_requests: Cell<usize>,
    settled: Notify,
    /// The tasks that owe it an answer, by its raw ids.
    answering: RefCell<Vec<(String, AbortHandle)>>,
}

impl Client {
    /// Has a task answer a request. The client can cancel it.
    pub(crate) fn answer_later<F: Future<Output = ()> + 'static>(
        self: &Rc<Self>,
        id: &str,
        work: impl FnOnce(Rc<Self>, String) -> F,
    ) {
        let (open, work) = (Open::new(self), work(Rc::clone(self), id.to_owned()));
        let task = tokio::task::spawn_local(async move {
            work.await;
            drop(open);
        });
        let mut answering = self.answering.borrow_mut();
        answering.retain(|(_, task)| !task.is_finished());
        answering.push((id.to_owned(), task.abort_handle()));
    }

    /// Ends the tasks that answer this request, or all of them.
    pub(crate) fn abandon(&self, id: Option<&str>) {
        let answering = self.answering.borrow();
        answering
            .iter()
            .filter(|(own, _)| id.is_none_or(|id| id == own))
            .for_each(|(_, task)| task.abort());
    }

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
