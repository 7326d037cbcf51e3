//! Reads an oracle, and runs it on one file.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stockade_document::Problem;
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_manifest::oracle::{BINARY_NAME, InputValues, OracleManifest, canonical_json};
use stockade_manifest::plugin::FILE_NAME;
use stockade_policy::rules::Rules;
use stockade_sandbox::{OracleLimits, OracleProgram, OracleRun, Support};
use stockade_store::{Error as StoreError, file};
use stockade_types::Sha256Hash;

use super::elf::check_static;
use super::origin::Origin;
use super::outcome::{OracleOutcome, answer_from};
use crate::{Error, UserContext};

pub const MAX_BINARY_BYTES: u64 = 256 << 20;

/// An oracle as it was read. It holds its binary, so what was hashed is what runs.
#[derive(Debug, Clone)]
pub struct Oracle {
    pub manifest: OracleManifest,
    pub manifest_sha256: Sha256Hash,
    pub origin: Origin,
    /// A bundled oracle has no binary, since it is part of Stockade.
    binary: Option<Arc<Vec<u8>>>,
}

impl Oracle {
    /// Reads an oracle from the folder that holds its manifest and its binary.
    pub fn read(folder: &Path) -> Result<Self, StoreError> {
        let binary = folder.join(BINARY_NAME);
        if read_manifest(folder).is_ok() && !binary.exists() {
            let problem = Problem::new("the oracle's binary is missing")
                .with_hint("`stockade oracle test` builds it");
            return Err(StoreError::invalid(&binary)(problem));
        }
        Self::with_binary(folder, &binary)
    }

    pub(super) fn bundled(manifest: &str) -> Result<Self, Problem> {
        Ok(Self {
            manifest: OracleManifest::parse(manifest.as_bytes())?,
            manifest_sha256: Sha256Hash::of(manifest),
            origin: Origin::Bundled,
            binary: None,
        })
    }

    /// Reads an oracle whose manifest is in `folder`, and whose binary is at `path`.
    pub fn with_binary(folder: &Path, path: &Path) -> Result<Self, StoreError> {
        let (manifest, manifest_sha256) = read_manifest(folder)?;
        let binary = file::read(path, MAX_BINARY_BYTES)?;
        check_static(&binary).map_err(StoreError::invalid(path))?;
        Ok(Self { manifest, manifest_sha256, origin: Origin::Folder, binary: Some(binary.into()) })
    }

    pub fn binary_sha256(&self) -> Option<Sha256Hash> {
        self.binary.as_deref().map(Sha256Hash::of)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.manifest.limits.timeout_s)
    }

    /// Makes the checks that depend neither on the file nor on the inputs.
    pub fn admit(&self, user: &UserContext, rules: &Rules) -> Result<(), Error> {
        self.origin.check_rules(rules, &self.manifest)?;
        match Support::query(user.max_landlock_abi).missing_for_oracles() {
            Some(missing) => Err(Error::NoSandbox(missing)),
            None => Ok(()),
        }
    }

    /// Asks the oracle about a file. `values` has a value for each input, by the input's name. The
    /// run ends at `deadline` if that comes before the oracle's own timeout.
    pub fn run(
        &self,
        user: &UserContext,
        rules: &Rules,
        file: &[u8],
        values: &InputValues,
        deadline: Option<Instant>,
    ) -> Result<OracleOutcome, Error> {
        self.admit(user, rules)?;
        self.check_values(values)?;
        let OracleManifest { name, protocol, meaning, limits, .. } = &self.manifest;
        let inputs = if meaning.inputs.is_empty() { None } else { Some(canonical_json(values)) };
        let program = match &self.binary {
            Some(binary) => OracleProgram::Binary(binary),
            None => OracleProgram::Bundled(name),
        };
        let started = Instant::now();
        let own_deadline = started + self.timeout();
        let run = OracleRun {
            program,
            protocol: *protocol,
            file,
            inputs: inputs.as_ref().map(|json| json.as_slice()),
            has_detail: meaning.detail,
            limits: OracleLimits { cpu_seconds: limits.cpu_s, memory_bytes: limits.memory.0 },
            deadline: deadline.map_or(own_deadline, |deadline| deadline.min(own_deadline)),
            max_landlock_abi: user.max_landlock_abi,
        };
        let end = run.run()?;
        Ok(OracleOutcome {
            answer: answer_from(&end, &self.origin),
            detail: String::from_utf8_lossy(&end.detail).into_owned(),
            stderr_bytes: end.stderr_bytes,
            took: started.elapsed(),
        })
    }

    fn check_values(&self, values: &InputValues) -> Result<(), Error> {
        for input in &self.manifest.meaning.inputs {
            if !values.get(&input.name).is_some_and(|value| input.fits(value)) {
                let wanted = input.describe();
                return Err(Error::InvalidInputValue { input: input.name.clone(), wanted });
            }
        }
        Ok(())
    }
}

/// Reads the manifest in an oracle's folder, and returns it with its hash.
pub fn read_manifest(folder: &Path) -> Result<(OracleManifest, Sha256Hash), StoreError> {
    let path = folder.join(FILE_NAME);
    let bytes = file::read(&path, MAX_MANIFEST_BYTES)?;
    let manifest = OracleManifest::parse(&bytes).map_err(StoreError::invalid(&path))?;
    Ok((manifest, Sha256Hash::of(bytes)))
}
