//! Opens the files in the `/proc` folders of the tree's processes, for a tree that shares the
//! host's `/proc`.

use std::os::fd::OwnedFd;

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use rustix::io::{Errno, Result};

use super::caller::Caller;
use crate::linux::descriptors::open_handle;
use crate::linux::procfs;
use crate::linux::tree::{self, Location};

/// Opens a file to read, if the path is in the folder of one of the tree's processes. `None` leaves
/// the call to Landlock.
pub(super) fn open(caller: &Caller, path: &[u8]) -> Option<Result<OwnedFd>> {
    let below_proc = str::from_utf8(path.strip_prefix(b"/proc/")?).ok()?;
    let (task, name) = match below_proc.split_once('/') {
        Some(("self", name)) => (procfs::process_of(caller.thread())?, name),
        Some(("thread-self", name)) => (caller.thread(), name),
        Some((number, name)) => (procfs::parse_pid(number)?, name),
        None if below_proc == "mounts" => (caller.thread(), below_proc),
        None => return None,
    };
    // The folder is opened before the check. If its id passes to another process in between, the
    // folder stays with the process that has ended, and nothing in it opens.
    let folder = open_handle(format!("/proc/{}", task.as_raw_pid())).ok()?;
    match tree::locate_task(task) {
        Location::Inside => {}
        // Programs find their children by reading this file of every process, and skip only those
        // that have ended.
        Location::Outside if name == "stat" => return Some(Err(Errno::NOENT)),
        Location::Outside | Location::NotFound => return None,
    }
    // A link, such as `fd/3` or `cwd`, leads to a file that Landlock has to check.
    let resolve = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    openat2(folder, name, flags, Mode::empty(), resolve).ok().map(Ok)
}
