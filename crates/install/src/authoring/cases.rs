//! Runs an oracle on its fixtures, and then on damaged copies of the fixtures.

use std::path::{Path, PathBuf};

use serde::Serialize;
use stockade_launch::UserContext;
use stockade_launch::oracle::{NoAnswer, Oracle, OracleOutcome};
use stockade_manifest::MAX_MANIFEST_BYTES;
use stockade_manifest::oracle::{CASES_FILE, Case};
use stockade_policy::rules::Rules;
use stockade_store::{Error as StoreError, file};

use super::damage::{DamagedCopy, damaged_copies};
use crate::marketplace::Error;

const RUST_PANIC_STATUS: i32 = 101;
/// An oracle may also choose this status, but then the oracle prints no stack trace.
const GO_PANIC_STATUS: i32 = 2;

/// The result of one case in `expected.toml`.
#[derive(Debug, Serialize)]
pub struct CaseResult {
    pub file: String,
    pub expected: Option<u8>,
    pub result: Option<u8>,
    /// The number of damaged copies that the oracle did not crash on.
    pub variants: usize,
    /// Why the case fails.
    pub failure: Option<String>,
    /// Where the damaged copy that the oracle crashed on is saved.
    pub saved: Option<PathBuf>,
}

struct Runner<'a> {
    user: &'a UserContext,
    rules: &'a Rules,
    oracle: &'a Oracle,
    folder: &'a Path,
    rounds: usize,
}

pub(super) fn read_cases(folder: &Path) -> Result<Vec<Case>, StoreError> {
    let path = folder.join(CASES_FILE);
    Case::parse_all(&file::read(&path, MAX_MANIFEST_BYTES)?).map_err(StoreError::invalid(&path))
}

/// Runs every case. Each round then tries one truncated, one mutated and one random file for each
/// case. These files are the same on every run, so a failure can be reproduced.
pub fn test_oracle(
    user: &UserContext,
    rules: &Rules,
    oracle: &Oracle,
    folder: &Path,
    rounds: usize,
) -> Result<Vec<CaseResult>, Error> {
    let runner = Runner { user, rules, oracle, folder, rounds };
    let mut results = Vec::new();
    for (case, number) in read_cases(folder)?.iter().zip(1..) {
        results.push(runner.run_case(case, number)?);
    }
    Ok(results)
}

impl Runner<'_> {
    fn run_case(&self, case: &Case, number: u64) -> Result<CaseResult, Error> {
        let max_bytes = self.rules.config.console.max_object_bytes.0;
        let fixture = file::read(&self.folder.join("testdata").join(&case.file), max_bytes)?;
        let outcome = self.run(case, &fixture)?;
        let mut result = CaseResult {
            file: case.file.clone(),
            expected: case.answer.map(u8::from),
            result: outcome.bit().map(u8::from),
            variants: 0,
            failure: describe_crash(&outcome).or_else(|| describe_wrong_answer(case, &outcome)),
            saved: None,
        };
        if result.failure.is_some() {
            return Ok(result);
        }

        for DamagedCopy { kind, bytes } in damaged_copies(&fixture, number, self.rounds) {
            if let Some(crash) = describe_crash(&self.run(case, &bytes)?) {
                let path = self.folder.join("failures").join(format!("case-{number}-{kind}"));
                file::write_public(&path, &bytes)?;
                result.failure = Some(format!("on a {kind} copy {crash}"));
                result.saved = Some(path);
                break;
            }
            result.variants += 1;
        }
        Ok(result)
    }

    fn run(&self, case: &Case, file: &[u8]) -> Result<OracleOutcome, Error> {
        Ok(self.oracle.run(self.user, self.rules, file, &case.inputs, None)?)
    }
}

/// An oracle may answer, or exit with a status to decline. Any other ending is a crash.
fn describe_crash(outcome: &OracleOutcome) -> Option<String> {
    match &outcome.answer {
        Err(NoAnswer::ExitCode(RUST_PANIC_STATUS)) => Some("it panicked".to_owned()),
        Err(NoAnswer::ExitCode(GO_PANIC_STATUS)) if outcome.stderr_bytes > 0 => {
            Some("it panicked".to_owned())
        }
        Ok(_) | Err(NoAnswer::ExitCode(_)) => None,
        Err(cause) => Some(cause.to_string()),
    }
}

fn describe_wrong_answer(case: &Case, outcome: &OracleOutcome) -> Option<String> {
    if outcome.bit() == case.answer {
        return None;
    }
    let expected = match case.answer {
        Some(answer) => u8::from(answer).to_string(),
        None => "no answer".to_owned(),
    };
    let actual = match &outcome.answer {
        Ok(answer) => format!("it answered {}", u8::from(*answer)),
        Err(cause) => cause.to_string(),
    };
    Some(format!("expected {expected}, and {actual}"))
}
