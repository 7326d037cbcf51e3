//! Errors that pass by themselves, such as a shortage of descriptors.

use std::cell::Cell;
use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

const PASSING: [Errno; 11] = [
    Errno::MFILE,
    Errno::NFILE,
    Errno::NOMEM,
    Errno::NOBUFS,
    Errno::AGAIN,
    Errno::INTR,
    Errno::IO,
    Errno::STALE,
    Errno::TIMEDOUT,
    Errno::NOSPC,
    Errno::DQUOT,
];

thread_local! {
    /// The last read on this thread that failed for a passing reason.
    static FAILED_READ: Cell<Option<(PathBuf, Errno)>> = const { Cell::new(None) };
}

/// Whether this error, or one of its causes, may be gone at the next try with nothing edited.
pub fn is_passing(error: &(dyn std::error::Error + 'static)) -> bool {
    let mut causes = std::iter::successors(Some(error), |error| error.source());
    causes.any(|cause| cause.downcast_ref().and_then(passing_errno).is_some())
}

fn passing_errno(error: &io::Error) -> Option<Errno> {
    Errno::from_io_error(error).filter(|errno| PASSING.contains(errno))
}

pub(crate) fn note_failed_read(path: &Path, error: &io::Error) {
    if let Some(errno) = passing_errno(error) {
        FAILED_READ.set(Some((path.to_owned(), errno)));
    }
}

pub(crate) fn take_failed_read() -> Option<(PathBuf, Errno)> {
    FAILED_READ.take()
}
