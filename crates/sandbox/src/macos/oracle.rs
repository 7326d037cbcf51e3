//! No oracle runs here: macOS has no filter of system calls.

use std::io::ErrorKind;

use crate::{Error, OracleEnd, OracleRun, Step};

pub fn become_oracle_if_asked() -> Option<String> {
    None
}

impl OracleRun<'_> {
    pub fn run(&self) -> Result<OracleEnd, Error> {
        Err(Error::Setup { step: Step::Seccomp, cause: ErrorKind::Unsupported.into() })
    }
}
