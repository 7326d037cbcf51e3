//! From an oracle's manifest and binary to its answer.

mod catalog;
mod elf;

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use stockade_document::Problem;
use stockade_manifest::oracle::{BINARY_NAME, OracleManifest, Typed, canonical_json};
use stockade_manifest::plugin::FILE_NAME;
use stockade_policy::rules::Rules;
use stockade_sandbox::{
    Control, Exit, OracleLimits, OracleProgram, OracleRun, Report, State, Support,
};
use stockade_store::{Error as StoreError, file};
use stockade_types::{MarketplaceName, Sha256Hash};

pub use self::catalog::Catalog;
pub use self::elf::check_static;
use crate::{Error, UserContext};

pub const LARGEST_BINARY_BYTES: u64 = 256 << 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Bundled,
    /// A folder that the user named, signed by nobody.
    Folder,
    Marketplace(MarketplaceName),
}

impl Origin {
    pub fn is_official(&self) -> bool {
        *self == Self::Bundled
    }

    pub fn label(&self) -> &str {
        match self {
            Self::Bundled => "official",
            Self::Folder => "dev",
            Self::Marketplace(name) => name,
        }
    }
}

/// An oracle as it was read. It holds its binary, so what was hashed is what runs.
#[derive(Debug, Clone)]
pub struct Oracle {
    pub manifest: OracleManifest,
    pub manifest_sha256: Sha256Hash,
    pub origin: Origin,
    /// `None` for one that is part of Stockade.
    binary: Option<Arc<Vec<u8>>>,
}

/// Why there is no answer. It is for the audit log or the file's owner, and never for the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("it ended with exit status {0}")]
    ExitCode(i32),
    #[error("it was ended by signal {0}")]
    Signal(i32),
    #[error("it ran out of time")]
    Timeout,
    #[error("it wrote something other than 1 or 0")]
    InvalidOutput,
    #[error("it wrote more than 1 or 0")]
    OutputTooLong,
}

impl Cause {
    pub fn label(self) -> &'static str {
        match self {
            Self::ExitCode(_) => "exit_code",
            Self::Signal(_) => "signal",
            Self::Timeout => "timeout",
            Self::InvalidOutput => "invalid_output",
            Self::OutputTooLong => "output_too_long",
        }
    }
}

#[derive(Debug)]
pub struct Ran {
    pub answer: Result<bool, Cause>,
    /// Not yet escaped.
    pub detail: String,
    pub stderr_bytes: u64,
    pub took: Duration,
}

impl Oracle {
    /// `folder` holds its manifest and its binary.
    pub fn read(folder: &Path) -> Result<Self, StoreError> {
        let binary = folder.join(BINARY_NAME);
        if read_manifest(folder).is_ok() && !binary.exists() {
            let problem = Problem::new("the oracle's binary is missing");
            return Err(StoreError::invalid(&binary)(
                problem.with_hint("`stockade oracle test` builds it"),
            ));
        }
        Self::with_binary(folder, &binary)
    }

    pub fn with_binary(folder: &Path, path: &Path) -> Result<Self, StoreError> {
        let (manifest, manifest_sha256) = read_manifest(folder)?;
        let binary = file::read(path, LARGEST_BINARY_BYTES)?;
        check_static(&binary).map_err(StoreError::invalid(path))?;
        Ok(Self { manifest, manifest_sha256, origin: Origin::Folder, binary: Some(binary.into()) })
    }

    pub fn binary_sha256(&self) -> Option<Sha256Hash> {
        self.binary.as_deref().map(Sha256Hash::of)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.manifest.limits.timeout_s)
    }

    /// The checks that do not depend on the file or the inputs.
    pub fn admit(&self, user: &UserContext, rules: &Rules) -> Result<(), Error> {
        rules.check_oracle(&self.manifest, self.origin.is_official())?;
        Support::query(user.landlock_abi_at_most)
            .missing_for_oracles()
            .map_or(Ok(()), |why| Err(Error::NoSandbox(why)))
    }

    /// `values` are by input. It gets less than its timeout if `cut_off` comes sooner.
    pub fn run(
        &self,
        (user, rules): (&UserContext, &Rules),
        file: &[u8],
        values: &Typed,
        cut_off: Option<Instant>,
    ) -> Result<Ran, Error> {
        self.admit(user, rules)?;
        let OracleManifest { name, protocol, meaning, limits, .. } = &self.manifest;
        for input in &meaning.inputs {
            if !values.get(&input.name).is_some_and(|value| input.fits(value)) {
                return Err(Error::UnfitValue {
                    input: input.name.clone(),
                    wanted: input.describe(),
                });
            }
        }
        let inputs = (!meaning.inputs.is_empty()).then(|| canonical_json(values));
        let started = Instant::now();
        let timeout = started + self.timeout();
        let end = OracleRun {
            program: self
                .binary
                .as_ref()
                .map_or(OracleProgram::Bundled(name), |b| OracleProgram::Binary(b)),
            protocol: *protocol,
            file,
            inputs: inputs.as_ref().map(|json| &json[..]),
            has_detail: meaning.detail,
            limits: OracleLimits { cpu_seconds: limits.cpu_s, memory_bytes: limits.memory.0 },
            deadline: cut_off.map_or(timeout, |cut_off| cut_off.min(timeout)),
            landlock_abi_at_most: user.landlock_abi_at_most,
        }
        .run()?;
        let answer = match (end.exit, &end.stdout[..]) {
            (None, _) => Err(Cause::Timeout),
            (Some(Exit::Signal(signal)), _) => Err(Cause::Signal(signal)),
            (Some(Exit::Code(code)), _) if code != 0 => Err(Cause::ExitCode(code)),
            (_, b"1" | b"1\n") => Ok(true),
            (_, b"0" | b"0\n") => Ok(false),
            (_, [_, _, _, ..]) => Err(Cause::OutputTooLong),
            _ => Err(Cause::InvalidOutput),
        };
        let detail = String::from_utf8_lossy(&end.detail).into_owned();
        Ok(Ran { answer, detail, stderr_bytes: end.stderr_bytes, took: started.elapsed() })
    }
}

/// Returns its hash too.
pub fn read_manifest(folder: &Path) -> Result<(OracleManifest, Sha256Hash), StoreError> {
    let path = folder.join(FILE_NAME);
    let bytes = file::read(&path, stockade_manifest::MAX_MANIFEST_BYTES)?;
    Ok((OracleManifest::parse(&bytes).map_err(StoreError::invalid(&path))?, Sha256Hash::of(bytes)))
}

/// What would be enforced on a run of it here.
pub fn enforcement(user: &UserContext, manifest: &OracleManifest) -> Report {
    let (missing, limits) =
        (Support::query(user.landlock_abi_at_most).missing_for_oracles(), manifest.limits);
    let mut report = Report { sandboxed: missing.is_none(), ..Report::default() };
    report.notes.extend(missing.map(|why| format!("it does not run, since {why}")));
    let state = if report.sandboxed { State::Enforced } else { State::Unavailable };
    for (control, detail) in [
        (Control::Filesystem, "a sealed copy of one file, and no path".to_owned()),
        (Control::Network, "no socket of any kind".to_owned()),
        (Control::Processes, "its own threads only; system calls from an allowlist".to_owned()),
        (Control::Environment, "none of yours".to_owned()),
        (Control::Memory, format!("{} of private memory", limits.memory)),
        (Control::Timeout, format!("{} s, and {} s of CPU", limits.timeout_s, limits.cpu_s)),
    ] {
        report.add(control, state, detail);
    }
    report
}
