//! One watched file, and what it was like at the last look.

use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::fs::FileType;
use rustix::io::Errno;

/// Two changes within this time may get the same time stamp.
const CLOCK_TICK: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub(super) struct WatchedFile {
    /// The path in the form that the kernel takes, so that a check allocates nothing.
    path: CString,
    last_seen: Version,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Version {
    /// The parts of a file's status that change when the file is written or replaced. Their types
    /// differ between systems, and `i128` holds them all.
    Status { inode: i128, size: i128, changed_nanoseconds: i128 },
    /// A folder that has just changed. Only its time stamp shows a further change, and it may not.
    Unsettled,
    /// The file is absent, or could not be looked at.
    Failed(Errno),
}

impl WatchedFile {
    /// Returns `None` for a path with a NUL, which can name no file.
    pub(super) fn new(path: PathBuf) -> Option<Self> {
        let path = CString::new(path.into_os_string().into_vec()).ok()?;
        Some(Self { last_seen: Version::of(&path), path })
    }

    pub(super) fn path(&self) -> &Path {
        OsStr::from_bytes(self.path.as_bytes()).as_ref()
    }

    /// Notes the file's present version, and returns whether it may have changed.
    pub(super) fn refresh(&mut self) -> bool {
        let before = std::mem::replace(&mut self.last_seen, Version::of(&self.path));
        before != self.last_seen || before == Version::Unsettled
    }
}

impl Version {
    fn of(path: &CStr) -> Self {
        let status = match rustix::fs::stat(path) {
            Ok(status) => status,
            Err(errno) => return Self::Failed(errno),
        };
        let changed_nanoseconds =
            i128::from(status.st_ctime) * 1_000_000_000 + i128::from(status.st_ctime_nsec);
        if FileType::from_raw_mode(status.st_mode).is_dir() && is_just_now(changed_nanoseconds) {
            return Self::Unsettled;
        }
        Self::Status {
            inode: status.st_ino.into(),
            size: status.st_size.into(),
            changed_nanoseconds,
        }
    }
}

fn is_just_now(nanoseconds: i128) -> bool {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    now.cast_signed().abs_diff(nanoseconds) < CLOCK_TICK.as_nanos()
}
