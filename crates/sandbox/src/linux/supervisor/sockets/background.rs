//! Threads for the work that may block. The keeper's main thread must never block on the program,
//! since it has to end the tree when the lifeline closes.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use rustix::io::{Errno, Result, fcntl_dupfd_cloexec};

use super::SocketCall;
use crate::linux::supervisor::listener::Answer;

const MAX_THREADS: usize = 1024;
const STACK_BYTES: usize = 128 * 1024;

static THREAD_COUNT: AtomicUsize = AtomicUsize::new(0);

/// Starts a thread, or fails with EAGAIN if there are too many.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> Result<()> {
    let is_allowed = THREAD_COUNT.fetch_add(1, Ordering::Relaxed) < MAX_THREADS;
    let counted_work = || {
        work();
        THREAD_COUNT.fetch_sub(1, Ordering::Relaxed);
    };
    if is_allowed && thread::Builder::new().stack_size(STACK_BYTES).spawn(counted_work).is_ok() {
        return Ok(());
    }
    THREAD_COUNT.fetch_sub(1, Ordering::Relaxed);
    Err(Errno::AGAIN)
}

/// Has a thread perform a call on a socket, and answer it.
pub(super) fn perform(
    call: &SocketCall<'_>,
    socket: &OwnedFd,
    work: impl FnOnce(&OwnedFd) -> Result<()> + Send + 'static,
) -> Result<Answer> {
    let listener = call.context.listener.try_clone()?;
    let socket = fcntl_dupfd_cloexec(socket, 0)?;
    let call_id = call.id;
    spawn(move || {
        let result = work(&socket);
        drop(socket);
        listener.answer(call_id, result.map(|()| Answer::Return(0)));
    })?;
    Ok(Answer::Later)
}
