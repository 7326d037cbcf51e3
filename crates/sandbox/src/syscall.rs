//! Error handling for the system calls that `rustix` does not wrap.

use std::io;

/// Converts the return value of a raw system call, which signals failure with -1 and `errno`.
pub(crate) fn checked(result: impl Into<i64>) -> io::Result<i64> {
    match result.into() {
        -1 => Err(io::Error::last_os_error()),
        value => Ok(value),
    }
}
