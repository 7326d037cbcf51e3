//! Confines, supervises and ends a process tree, and reports what was enforced.
//!
//! [`spawn`] starts this same executable again as a small *keeper*, which starts the program.
//! An executable that uses this crate must therefore call [`become_keeper_if_asked`] first
//! in `main`. An [`OracleRun`] can have no children and needs no keeper, but it too starts this
//! executable again, which must call [`become_oracle_if_asked`].
//!
//! Internal to Stockade: no stable API.

#![allow(unsafe_code, reason = "the one crate that makes raw system calls")]

mod channel;
mod error;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "macos")]
mod macos;
mod oracle;
mod process;
mod report;
mod scratch;
#[cfg(any(target_os = "macos", test))]
mod seatbelt;
mod spec;
mod support;
mod wire;

pub use channel::{Channel, KeeperRequest, PathAction, PathDenial};
pub use error::{Error, Step};
pub use oracle::{OracleEnd, OracleLimits, OracleProgram, OracleRun};
pub use platform::baseline::{PROGRAM_FOLDERS, is_always_readable};
pub use platform::extras::{forbid_dumps, open_beneath, short_path, widen_pipe};
pub use platform::keeper::become_keeper_if_asked;
pub use platform::oracle::become_oracle_if_asked;
pub use process::{Exit, KillHandle, Process, run_in_foreground, spawn};
pub use report::{Control, ControlReport, Report, State};
pub use scratch::{Scratch, remove_tree};
pub use spec::{Access, Confinement, Descriptors, Exclusion, Network, PathRule, Spec};
pub use support::{Backend, Support};

#[cfg(target_os = "linux")]
use self::linux as platform;
#[cfg(target_os = "macos")]
use self::macos as platform;

/// Who is at the other end of a Unix socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PeerCredentials {
    pub uid: u32,
    pub gid: u32,
    /// 0 for a process in another PID namespace, which `rustix` has no way to return.
    pub pid: u32,
}

/// The result of a raw system call, which is -1 and `errno` on failure.
fn checked(result: impl Into<i64>) -> std::io::Result<i64> {
    match result.into() {
        -1 => Err(std::io::Error::last_os_error()),
        value => Ok(value),
    }
}
