//! Waits in short pauses, so that a signal or a closed pipe is noticed.

use std::io;
use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const PAUSE: Timespec = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };

/// From now on the signals that would end Stockade set `flag` instead, so that it can tidy up.
pub(crate) fn catch_interrupts(flag: &Arc<AtomicBool>) {
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // Without the handler the signal still ends Stockade.
        let _ = signal_hook::flag::register(signal, Arc::clone(flag));
    }
}

/// Pauses between two looks at a followed log. Returns false once nobody reads the output.
pub(crate) fn wait_unless_output_closed() -> bool {
    !is_ready(io::stdout(), PollFlags::empty())
}

/// Waits for one pause at most.
pub(super) fn is_ready(stream: impl AsFd, events: PollFlags) -> bool {
    poll(&mut [PollFd::new(&stream, events)], Some(&PAUSE)) == Ok(1)
}
