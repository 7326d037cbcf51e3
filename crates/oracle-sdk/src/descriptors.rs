//! The descriptors that an oracle is started with.

#![allow(unsafe_code, reason = "std has no safe way to use an inherited descriptor")]

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{FromRawFd, RawFd};
use std::sync::LazyLock;

static LOCKED_FILE: LazyLock<File> = LazyLock::new(|| inherited(3));
pub(crate) static INPUTS: LazyLock<File> = LazyLock::new(|| inherited(6));
pub(crate) static DETAIL: LazyLock<File> = LazyLock::new(|| inherited(7));

fn inherited(number: RawFd) -> File {
    // SAFETY: the protocol reserves this number, so nothing else in the process owns it. The
    // value lives in a static and is never closed. If the manifest did not ask for the
    // descriptor, each use of it fails with EBADF.
    unsafe { File::from_raw_fd(number) }
}

/// The locked file, read-only. `&File` implements `Read` and `Seek`.
pub fn file() -> &'static File {
    &LOCKED_FILE
}

/// The locked file's length in bytes.
pub fn size() -> io::Result<u64> {
    let mut file = file();
    let (position, size) = (file.stream_position()?, file.seek(SeekFrom::End(0))?);
    file.seek(SeekFrom::Start(position)).map(|_| size)
}

pub(crate) fn rewound(mut file: &File) -> io::Result<&File> {
    file.rewind().map(|()| file)
}
