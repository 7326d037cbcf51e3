//! Sets how signals are handled, and delivers signals through a descriptor that can be polled.

use std::io;
use std::mem::{self, MaybeUninit};
use std::os::fd::{AsFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr;

use rustix::process::Signal;

use crate::syscall::checked;

pub(crate) struct SignalQueue(OwnedFd);

impl SignalQueue {
    /// Blocks `signals` in this thread, so that they are queued and not delivered.
    pub(crate) fn open(signals: &[Signal]) -> io::Result<Self> {
        let set = signal_set(signals);
        // SAFETY: both calls only read `set`. `signalfd` returns a new descriptor that nothing
        // else owns.
        unsafe {
            checked(libc::sigprocmask(libc::SIG_BLOCK, &set, ptr::null_mut()))?;
            let queue = checked(libc::signalfd(-1, &set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
            Ok(Self(OwnedFd::from_raw_fd(queue as i32)))
        }
    }

    /// Returns the next queued signal, without waiting.
    pub(crate) fn next(&self) -> Option<Signal> {
        let mut record = [0; mem::size_of::<libc::signalfd_siginfo>()];
        rustix::io::read(&self.0, &mut record).ok()?;
        // The signal's number is the record's first field.
        let number = i32::from_ne_bytes(*record.first_chunk()?);
        Signal::from_named_raw(number)
    }
}

impl AsFd for SignalQueue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// Restores a signal's default action. `execve` does not do so for a signal that is ignored.
pub(super) fn restore_default(signal: Signal) {
    // SAFETY: the default disposition runs no code in this process.
    unsafe { libc::signal(signal.as_raw(), libc::SIG_DFL) };
}

pub(super) fn ignore(signal: Signal) {
    // SAFETY: an ignored signal runs no code in this process.
    unsafe { libc::signal(signal.as_raw(), libc::SIG_IGN) };
}

pub(super) fn unblock_all() {
    // SAFETY: the call only reads the set, and this process has no handlers.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &signal_set(&[]), ptr::null_mut()) };
}

fn signal_set(signals: &[Signal]) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: `sigemptyset` initialises the set before `sigaddset` and `assume_init` use the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal.as_raw());
        }
        set.assume_init()
    }
}
