//! Landlock, seccomp and a supervising keeper. No namespaces are used.

pub(crate) mod baseline;
mod child;
mod files;
pub(crate) mod keeper;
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

/// A path that opens exactly the file behind a descriptor of this process.
fn descriptor_path(descriptor: impl AsFd) -> String {
    format!("/proc/self/fd/{}", descriptor.as_fd().as_raw_fd())
}

/// Where the file behind a descriptor is now, by the kernel's word.
fn real_path(descriptor: impl AsFd) -> io::Result<PathBuf> {
    fs::read_link(descriptor_path(&descriptor))
}

/// The result of a raw system call, which is -1 and `errno` on failure.
fn checked(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}
