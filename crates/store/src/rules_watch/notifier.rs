//! Has inotify tell when a file may have changed.
//!
//! The kernel queues an event before the call that caused it returns. So if no event waits, no
//! change came before the request that has just been read.

use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::io::{Errno, ioctl_fionread, read};

/// The magic numbers of ext4, Btrfs, XFS, F2FS, ZFS, bcachefs, tmpfs and overlayfs. On other file
/// systems, another machine may change a file with no event.
const LOCAL_FILE_SYSTEMS: [u32; 8] = [
    0xEF53,
    0x9123_683E,
    0x5846_5342,
    0xF2F5_2010,
    0x2FC1_2FC1,
    0xCA45_1A4E,
    0x0102_1994,
    0x794C_7630,
];

const MOVED_OR_DELETED: WatchFlags = WatchFlags::MOVE_SELF.union(WatchFlags::DELETE_SELF);
const ENTRIES_CHANGED: WatchFlags =
    WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE);
const WRITTEN: WatchFlags = WatchFlags::MODIFY.union(WatchFlags::ATTRIB);

#[derive(Debug)]
pub(super) struct Notifier(OwnedFd);

impl Notifier {
    pub(super) fn new() -> Option<Self> {
        inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok().map(Self)
    }

    /// Returns whether anything has happened since the last call.
    pub(super) fn take_events(&self) -> bool {
        if ioctl_fionread(&self.0) == Ok(0) {
            return false;
        }
        while matches!(read(&self.0, &mut [0; 1024]), Ok(1..)) {}
        true
    }

    /// Watches a path, whether or not it exists. Returns false if a change there could be missed,
    /// as it could behind a link.
    pub(super) fn watch(&self, path: &Path) -> bool {
        self.watch_for(path, MOVED_OR_DELETED | ENTRIES_CHANGED | WRITTEN)
    }

    /// As [`Self::watch`], but for which file the path names, and not for what that holds.
    pub(super) fn watch_name(&self, path: &Path) -> bool {
        self.watch_for(path, MOVED_OR_DELETED)
    }

    fn watch_for(&self, path: &Path, own_events: WatchFlags) -> bool {
        let nearest_folder = || path.ancestors().skip(1).find(|up| up.symlink_metadata().is_ok());
        let Some(folder) = nearest_folder() else { return false };
        for above in folder.ancestors().skip(1) {
            match self.add(above, MOVED_OR_DELETED | WatchFlags::ONLYDIR) {
                // A folder that this user may not read is not theirs to move.
                Ok(()) | Err(Errno::ACCESS) => {}
                Err(_) => return false,
            }
        }
        let is_watched =
            self.add(folder, MOVED_OR_DELETED | ENTRIES_CHANGED | WatchFlags::ONLYDIR).is_ok();
        if !is_watched || !is_local(folder) || nearest_folder() != Some(folder) {
            return false;
        }
        match path.symlink_metadata() {
            Ok(found) if found.is_symlink() || !is_local(path) => false,
            Ok(_) => self.add(path, own_events).is_ok(),
            Err(error) => error.kind() == ErrorKind::NotFound,
        }
    }

    fn add(&self, path: &Path, events: WatchFlags) -> Result<(), Errno> {
        inotify::add_watch(&self.0, path, events | WatchFlags::DONT_FOLLOW | WatchFlags::MASK_ADD)?;
        Ok(())
    }
}

fn is_local(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|found| LOCAL_FILE_SYSTEMS.contains(&(found.f_type as u32)))
}
