//! Unix sockets at paths of any length.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use stockade_sandbox::short_path;

/// A socket's address holds 104 bytes on macOS, and 108 on Linux.
const MAX_ADDRESS_BYTES: usize = 100;

/// Calls `open` with a path that fits in a socket's address. A long one names its folder by a
/// descriptor.
pub fn with_socket_address<T>(
    path: &Path,
    open: impl FnOnce(PathBuf) -> io::Result<T>,
) -> io::Result<T> {
    if path.as_os_str().len() <= MAX_ADDRESS_BYTES {
        return open(path.to_owned());
    }
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    let name = path.file_name().ok_or(ErrorKind::InvalidInput)?;
    let (short_folder, _descriptor) = short_path(folder)?;
    open(short_folder.join(name))
}
