//! What only Linux has. All but the pipe's size are for the console, which does not run here.

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use crate::PeerCredentials;

pub fn widen_pipe(_pipe: impl AsFd, _bytes: usize) {}

pub fn forbid_dumps() -> io::Result<()> {
    Err(ErrorKind::Unsupported.into())
}

pub fn open_beneath(_root: &Path, _inside: &Path) -> rustix::io::Result<OwnedFd> {
    Err(rustix::io::Errno::NOSYS)
}

pub fn short_path(_folder: &Path) -> io::Result<(PathBuf, OwnedFd)> {
    Err(ErrorKind::Unsupported.into())
}

impl PeerCredentials {
    pub fn of(_socket: &UnixStream) -> io::Result<Self> {
        Err(ErrorKind::Unsupported.into())
    }
}
