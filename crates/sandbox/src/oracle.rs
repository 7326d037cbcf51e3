//! What goes into an oracle's run, and what comes out.

use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::Exit;

#[derive(Debug, Clone, Copy)]
pub enum OracleProgram<'a> {
    /// Part of this executable, by the name that [`crate::become_oracle_if_asked`] returns.
    Bundled(&'a str),
    /// A static executable. These very bytes run, whatever becomes of their file.
    Binary(&'a [u8]),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct OracleLimits {
    pub cpu_seconds: u64,
    pub memory_bytes: u64,
}

#[derive(Clone, Copy)]
pub struct OracleRun<'a> {
    pub program: OracleProgram<'a>,
    pub protocol: u64,
    pub file: &'a [u8],
    pub inputs: Option<&'a [u8]>,
    pub has_detail: bool,
    pub limits: OracleLimits,
    pub deadline: Instant,
    pub landlock_abi_at_most: Option<u32>,
}

#[derive(Debug)]
pub struct OracleEnd {
    /// `None` if it was killed at the deadline.
    pub exit: Option<Exit>,
    /// No more than shows that it is too long for an answer.
    pub stdout: Vec<u8>,
    pub stderr_bytes: u64,
    pub detail: Vec<u8>,
}
