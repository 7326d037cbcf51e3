//! Signals as a readable descriptor. A process has at most one such queue.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::Signal;

static WRITER: AtomicI32 = AtomicI32::new(-1);

pub(crate) struct SignalQueue(UnixStream);

extern "C" fn queue(signal: libc::c_int) {
    // SAFETY: `write` may be called in a handler, and reads one byte. `errno` is put back.
    unsafe {
        let errno = *libc::__error();
        libc::write(WRITER.load(Ordering::Relaxed), [signal as u8].as_ptr().cast(), 1);
        *libc::__error() = errno;
    }
}

impl SignalQueue {
    pub(crate) fn open(signals: &[Signal]) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true).and(writer.set_nonblocking(true))?;
        WRITER.store(writer.into_raw_fd(), Ordering::Relaxed);
        for signal in signals {
            // SAFETY: the handler does only what is safe in one.
            unsafe { libc::signal(signal.as_raw(), queue as *const () as libc::sighandler_t) };
        }
        Ok(Self(reader))
    }

    pub(crate) fn next(&self) -> Option<Signal> {
        let mut number = [0];
        rustix::io::read(&self.0, &mut number).ok()?;
        Signal::from_named_raw(number[0].into())
    }
}

impl AsFd for SignalQueue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
