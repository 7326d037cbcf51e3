//! The values that go into an oracle's run, and the value that comes out.

use serde::{Deserialize, Serialize};

use crate::Exit;

#[derive(Debug, Clone, Copy)]
pub enum OracleProgram<'a> {
    /// An oracle that is part of this executable. [`crate::become_oracle_if_asked`] returns the
    /// name in the confined process.
    Bundled(&'a str),
    /// A static executable. Exactly these bytes run, even if the file that held them changes.
    Binary(&'a [u8]),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct OracleLimits {
    pub cpu_seconds: u64,
    pub memory_bytes: u64,
}

#[derive(Debug)]
pub struct OracleEnd {
    /// How the oracle ended, or `None` if the oracle was killed at the deadline.
    pub exit: Option<Exit>,
    /// The start of the output: just enough to show whether the output is too long for an answer.
    pub stdout: Vec<u8>,
    /// The start of standard error, where a bundled oracle says why it gives no answer.
    pub stderr: Vec<u8>,
    pub stderr_bytes: u64,
    pub detail: Vec<u8>,
}
