//! Stubs for the functions that only Linux can provide. A pipe keeps its default size. The other
//! functions fail, and are called only by the console, which does not run on macOS.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

pub fn widen_pipe(_pipe: impl AsFd, _bytes: usize) {}

pub fn release_free_memory() {}

pub fn release_mapped_code() {}

pub fn forbid_dumps() -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn open_beneath(_root: &Path, _relative: &Path) -> rustix::io::Result<OwnedFd> {
    Err(rustix::io::Errno::NOSYS)
}

pub fn short_path(_folder: &Path) -> io::Result<(PathBuf, OwnedFd)> {
    Err(ErrorKind::Unsupported.into())
}
