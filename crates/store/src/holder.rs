//! Finds the process that holds a lock.

use std::fmt;
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use stockade_diagnostics::text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Holder {
    Process {
        pid: u32,
        /// The program's name. Its arguments are left out, since they may hold a secret.
        name: String,
        is_stopped: bool,
    },
    /// The system has no `/proc`, or does not show the holder there.
    Unknown,
}

impl Holder {
    pub(crate) fn of(locked: &File) -> Self {
        Self::find(locked).unwrap_or(Self::Unknown)
    }

    fn find(locked: &File) -> Option<Self> {
        let pid = holders_pid(locked)?;
        // The line has the form `PID (NAME) STATE …`, and the name may have any characters.
        let status = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        let (name, rest) = status.split_once(" (")?.1.rsplit_once(") ")?;
        let name = text::one_line(name).into_owned();
        Some(Self::Process { pid, name, is_stopped: rest.starts_with(['T', 't']) })
    }

    pub(crate) fn is_stopped(&self) -> bool {
        matches!(self, Self::Process { is_stopped: true, .. })
    }

    pub(crate) fn remedy(&self) -> String {
        match self {
            Self::Process { pid, is_stopped: true, .. } => {
                format!("let it go on with `fg` or `kill -CONT {pid}`, or end it, and try again")
            }
            _ => "try again once it has finished, or end it".to_owned(),
        }
    }
}

/// A held lock has a line such as `1: FLOCK ADVISORY WRITE 4242 fe:00:1234 0 EOF`.
fn holders_pid(locked: &File) -> Option<u32> {
    let metadata = locked.metadata().ok()?;
    let inode = metadata.ino().to_string();
    let locks = fs::read_to_string("/proc/locks").ok()?;
    let mut candidates = Vec::new();
    for line in locks.lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        if let [_, "FLOCK", _, _, pid, file, ..] = fields[..]
            && file.rsplit(':').next() == Some(&inode)
        {
            candidates.push(pid.parse().ok()?);
        }
    }
    // Some file systems name another device there than in `stat`. So where several devices have
    // a locked file of this number, the holder is the process that has this very file open.
    let has_it_open = |pid: &u32| {
        let descriptors = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        let mut files = descriptors.filter_map(|descriptor| descriptor.path().metadata().ok());
        files.any(|file| file.dev() == metadata.dev() && file.ino() == metadata.ino())
    };
    match candidates[..] {
        [only] => Some(only),
        _ => candidates.into_iter().find(has_it_open),
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Process { pid, name, is_stopped: false } => write!(f, "process {pid} ({name})"),
            Self::Process { pid, name, is_stopped: true } => {
                write!(f, "process {pid} ({name}), which is stopped")
            }
            Self::Unknown => f.write_str("another process"),
        }
    }
}
