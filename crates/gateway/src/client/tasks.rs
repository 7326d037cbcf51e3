//! The tasks that are working on requests, so that a request can be cancelled by its id.

use std::cell::RefCell;

use tokio::task::AbortHandle;

/// An id means one request only among the requests of one sender, so each sender has its own tasks.
#[derive(Default)]
pub(crate) struct Tasks(RefCell<Vec<Task>>);

struct Task {
    /// The request's id, as raw JSON.
    id: Box<str>,
    handle: AbortHandle,
}

impl Tasks {
    pub(crate) fn spawn(&self, id: &str, work: impl Future<Output = ()> + 'static) {
        let handle = tokio::task::spawn_local(work).abort_handle();
        self.forget_finished();
        self.0.borrow_mut().push(Task { id: id.into(), handle });
    }

    /// Ends the tasks for one request or, without an id, for all requests.
    pub(crate) fn abort(&self, id: Option<&str>) {
        for task in self.0.borrow().iter() {
            if id.is_none_or(|id| id == &*task.id) {
                task.handle.abort();
            }
        }
    }

    pub(crate) fn running(&self) -> usize {
        self.forget_finished();
        self.0.borrow().len()
    }

    fn forget_finished(&self) {
        self.0.borrow_mut().retain(|task| !task.handle.is_finished());
    }
}
