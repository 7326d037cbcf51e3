//! One run of an oracle on one file.

use std::io;
use std::time::Instant;

use super::types::{OracleEnd, OracleLimits, OracleProgram};
use crate::{Error, Step};
#[cfg(target_os = "linux")]
use crate::{error::During, linux::oracle::OracleProcess};

#[derive(Clone, Copy)]
pub struct OracleRun<'a> {
    pub program: OracleProgram<'a>,
    pub protocol: u64,
    pub file: &'a [u8],
    pub inputs: Option<&'a [u8]>,
    pub has_detail: bool,
    pub limits: OracleLimits,
    pub deadline: Instant,
    pub max_landlock_abi: Option<u32>,
}

#[cfg(target_os = "linux")]
impl OracleRun<'_> {
    /// Runs the oracle to its end or to the deadline. The oracle dies if the calling thread does.
    pub fn run(&self) -> Result<OracleEnd, Error> {
        let mut process = self.start().during(Step::Prepare)?;
        process.wait_until_confined()?;
        Ok(process.wait_until_ended(self.deadline).during(Step::Prepare)?)
    }

    fn start(&self) -> io::Result<OracleProcess> {
        let mut process = OracleProcess::spawn(self.protocol)?;
        process.pass_file(self.file)?;
        if let Some(inputs) = self.inputs {
            process.pass_inputs(inputs)?;
        }
        process.capture_stdout_and_stderr()?;
        if self.has_detail {
            process.capture_detail()?;
        }
        process.send_setup(self.program, self.limits, self.max_landlock_abi)?;
        Ok(process)
    }
}

#[cfg(target_os = "macos")]
impl OracleRun<'_> {
    /// Always fails, because macOS cannot filter system calls.
    pub fn run(&self) -> Result<OracleEnd, Error> {
        Err(Error::Setup { step: Step::Seccomp, cause: io::ErrorKind::Unsupported.into() })
    }
}
