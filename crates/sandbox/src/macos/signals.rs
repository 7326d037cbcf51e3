//! Delivers signals through a descriptor that can be polled.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::Signal;

/// The socket to which the signal handler writes.
static WRITER: AtomicI32 = AtomicI32::new(-1);

/// A queue of received signals. A process can have only one queue, since [`WRITER`] is global.
pub(crate) struct SignalQueue(UnixStream);

extern "C" fn enqueue(signal: libc::c_int) {
    let number = [signal as u8];
    // SAFETY: `write` is async-signal-safe, and reads only the one byte of `number`. `__error`
    // returns this thread's `errno`, which is restored for the code that the signal interrupted.
    unsafe {
        let errno = *libc::__error();
        libc::write(WRITER.load(Ordering::Relaxed), number.as_ptr().cast(), 1);
        *libc::__error() = errno;
    }
}

impl SignalQueue {
    /// Installs a handler that queues each of `signals`.
    pub(crate) fn open(signals: &[Signal]) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        WRITER.store(writer.into_raw_fd(), Ordering::Relaxed);
        for signal in signals {
            // SAFETY: `enqueue` has a handler's signature, and makes only async-signal-safe calls.
            unsafe { libc::signal(signal.as_raw(), enqueue as *const () as libc::sighandler_t) };
        }
        Ok(Self(reader))
    }

    /// Returns the next queued signal, without waiting.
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
