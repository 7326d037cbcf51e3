//! Notices when a file has changed, without reading the file.

use std::ffi::CString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// Tells cheaply whether the rules have to be read again.
#[derive(Debug)]
pub struct RulesWatch {
    urgent: Vec<WatchedFile>,
    others: Vec<WatchedFile>,
}

#[derive(Debug)]
struct WatchedFile {
    /// The path in the form that the kernel takes, so that a check allocates nothing.
    path: CString,
    /// `None` while the file is absent.
    last_seen: Option<FileVersion>,
}

/// The parts of a file's status that change when the file is written or replaced. Their types
/// differ between systems, and `i128` holds them all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct FileVersion {
    inode: i128,
    size: i128,
    changed_seconds: i128,
    changed_nanoseconds: i128,
}

impl RulesWatch {
    pub(crate) fn new(urgent: Vec<PathBuf>, others: Vec<PathBuf>) -> Self {
        Self {
            urgent: urgent.into_iter().filter_map(WatchedFile::new).collect(),
            others: others.into_iter().filter_map(WatchedFile::new).collect(),
        }
    }

    /// Checks only the files whose change must stop the very next call: the config, the
    /// revocations, the feed, the signed policy and the plugins' approvals. Each change is reported
    /// once.
    pub fn urgent_changed(&mut self) -> bool {
        refresh(&mut self.urgent)
    }

    /// Checks every watched file. Each change is reported once.
    pub fn any_changed(&mut self) -> bool {
        let urgent_changed = refresh(&mut self.urgent);
        let others_changed = refresh(&mut self.others);
        urgent_changed || others_changed
    }
}

/// Notes the present version of every file, and returns whether any has changed.
fn refresh(files: &mut [WatchedFile]) -> bool {
    let mut changed = false;
    for file in files {
        let version = FileVersion::of(&file.path);
        changed |= version != file.last_seen;
        file.last_seen = version;
    }
    changed
}

impl WatchedFile {
    /// Returns `None` for a path with a NUL, which can name no file.
    fn new(path: PathBuf) -> Option<Self> {
        let path = CString::new(path.into_os_string().into_vec()).ok()?;
        Some(Self { last_seen: FileVersion::of(&path), path })
    }
}

impl FileVersion {
    fn of(path: &CString) -> Option<Self> {
        let status = rustix::fs::stat(path).ok()?;
        Some(Self {
            inode: status.st_ino.into(),
            size: status.st_size.into(),
            changed_seconds: status.st_ctime.into(),
            changed_nanoseconds: status.st_ctime_nsec.into(),
        })
    }
}
