//! Landlock, seccomp and a supervising keeper. Namespaces are used only where there is no Landlock.

pub(crate) mod baseline;
mod bubblewrap;
mod child;
pub(crate) mod extras;
mod files;
pub(crate) mod keeper;
mod opened;
pub(crate) mod oracle;
pub(crate) mod peer;
mod seccomp;
pub(crate) mod signals;
mod supervisor;
pub(crate) mod support;
mod tree;

use std::os::fd::{AsFd, AsRawFd};
use std::path::PathBuf;
use std::{fs, io};

use rustix::net::{RecvFlags, SendFlags};

use crate::checked;

pub(crate) const NO_SIGNAL: SendFlags = SendFlags::NOSIGNAL;
pub(crate) const CLOSE_ON_EXEC: RecvFlags = RecvFlags::CMSG_CLOEXEC;

/// A path that opens exactly the file behind a descriptor of this process.
fn descriptor_path(descriptor: impl AsFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_fd().as_raw_fd())
}

/// Where the file behind a descriptor is now, by the kernel's word.
fn real_path(descriptor: impl AsFd) -> io::Result<PathBuf> {
    fs::read_link(descriptor_path(&descriptor))
}
