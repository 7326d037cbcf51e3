//! Opens the other end of a pseudo-terminal, for a tree that shares the host's `/dev/pts`.

use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, Result};

use super::caller::Caller;
use crate::layout::TERMINALS;
use crate::linux::procfs;

/// `master` is one of the caller's descriptors.
pub(super) fn open_peer(caller: &Caller, master: i32) -> Result<OwnedFd> {
    let number_of_master = || procfs::terminal_number(caller.thread(), master).ok_or(Errno::NOTTY);
    let number = number_of_master()?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = rustix::fs::open(format!("{TERMINALS}/{number}"), flags, Mode::empty())?;
    // The number could have passed to one of the user's terminals in between. It cannot pass on
    // while the terminal is open, so a second look settles whose terminal this is.
    if number_of_master()? != number {
        return Err(Errno::NOTTY);
    }
    Ok(terminal)
}
