//! The threads that a gateway waits for when it ends: for plugins' commands, and for changes of a
//! login. Tokio's pool is not used, since it panics when the system has no thread to give.

use std::cell::RefCell;
use std::io;
use std::thread::{self, JoinHandle};

use tokio::sync::oneshot;

#[derive(Default)]
pub(crate) struct Threads(RefCell<Vec<JoinHandle<()>>>);

impl Threads {
    pub(crate) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> io::Result<T> {
        let (sender, result) = oneshot::channel();
        let thread = thread::Builder::new().spawn(move || drop(sender.send(work())))?;
        self.0.borrow_mut().retain(|thread| !thread.is_finished());
        self.0.borrow_mut().push(thread);
        result.await.map_err(io::Error::other)
    }

    pub(crate) fn have_ended(&self) -> bool {
        self.0.borrow().iter().all(JoinHandle::is_finished)
    }
}
