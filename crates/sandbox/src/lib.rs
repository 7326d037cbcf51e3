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
mod linux;
mod process;
mod report;
mod scratch;
mod spec;
mod wire;

pub use channel::{Act, Ask, Channel, PathDenial};
pub use error::{Error, Step};
pub use linux::baseline::{PROGRAM_FOLDERS, is_always_readable};
pub use linux::keeper::become_keeper_if_asked;
pub use linux::oracle::{
    OracleEnd, OracleLimits, OracleProgram, OracleRun, become_oracle_if_asked,
};
pub use linux::peer::Peer;
pub use linux::support::Support;
pub use process::{Exit, Process, Remote, run_in_foreground, spawn};
pub use report::{Control, Line, Report, State};
pub use scratch::{Scratch, remove_tree};
pub use spec::{Access, Confinement, Descriptors, Exclusion, Grant, Network, Spec};
