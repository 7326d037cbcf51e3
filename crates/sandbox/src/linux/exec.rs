//! The arguments of `execve`, in the form that C expects.

use std::ffi::{CString, OsStr, OsString, c_char};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::{io, ptr};

use crate::Spec;

/// The arguments are built ahead of the call, so that the call itself allocates no memory.
pub(super) struct ExecArguments {
    program: CString,
    argv: CStringArray,
    env: CStringArray,
}

impl ExecArguments {
    pub(super) fn new(spec: &Spec) -> io::Result<Self> {
        let assignments = spec.env.iter().map(|(name, value)| assignment(name, value));
        Ok(Self {
            program: CString::new(spec.program.clone().into_vec())?,
            argv: CStringArray::new(spec.argv.iter().cloned())?,
            env: CStringArray::new(assignments)?,
        })
    }

    /// Executes `file` if there is one, or else the program's path. Returns only on failure.
    pub(super) fn execute(&self, file: Option<&OwnedFd>) -> io::Error {
        let argv = self.argv.pointers.as_ptr();
        let env = self.env.pointers.as_ptr();
        // SAFETY: both arrays end in a null pointer, and `self` owns the strings they point to.
        unsafe {
            match file {
                Some(file) => libc::fexecve(file.as_raw_fd(), argv, env),
                None => libc::execve(self.program.as_ptr(), argv, env),
            }
        };
        io::Error::last_os_error()
    }
}

fn assignment(name: &OsStr, value: &OsStr) -> OsString {
    let mut assignment = name.to_owned();
    assignment.push("=");
    assignment.push(value);
    assignment
}

/// An array of pointers to C strings, which ends in a null pointer.
struct CStringArray {
    pointers: Vec<*const c_char>,
    /// The memory that `pointers` refers to.
    _strings: Vec<CString>,
}

impl CStringArray {
    fn new(texts: impl Iterator<Item = OsString>) -> io::Result<Self> {
        let strings: Vec<_> =
            texts.map(|text| CString::new(text.into_vec())).collect::<Result<_, _>>()?;
        let mut pointers: Vec<_> = strings.iter().map(|string| string.as_ptr()).collect();
        pointers.push(ptr::null());
        Ok(Self { pointers, _strings: strings })
    }
}
