//! Runs an oracle on its fixtures, and then on damaged copies of them.

use std::path::{Path, PathBuf};

use serde::Serialize;
use stockade_launch::UserContext;
use stockade_launch::oracle::{Cause, Oracle, Ran};
use stockade_manifest::oracle::{CASES_FILE, Case};
use stockade_policy::rules::Rules;
use stockade_store::{Error as StoreError, file};

use crate::marketplace::Error;

const RUST_PANIC: i32 = 101;
const GO_PANIC: i32 = 2;

#[derive(Debug, Serialize)]
pub struct Exercised {
    pub file: String,
    pub expected: Option<u8>,
    pub result: Option<u8>,
    /// How many damaged copies it survived.
    pub variants: usize,
    /// Why this case fails.
    pub failure: Option<String>,
    /// The damaged copy that it failed on.
    pub saved: Option<PathBuf>,
}

pub(super) fn cases(folder: &Path) -> Result<Vec<Case>, StoreError> {
    let path = folder.join(CASES_FILE);
    Case::parse_all(&file::read(&path, stockade_manifest::MAX_MANIFEST_BYTES)?)
        .map_err(StoreError::invalid(&path))
}

/// Each round tries one truncated, one mutated and one random file for each fixture. They are the
/// same on every run, so a failure can be had again.
pub fn exercise(
    under: (&UserContext, &Rules),
    oracle: &Oracle,
    folder: &Path,
    rounds: usize,
) -> Result<Vec<Exercised>, Error> {
    let exercise_one = |(case, number): (Case, u64)| {
        let content = file::read(
            &folder.join("testdata").join(&case.file),
            under.1.config.console.max_object_bytes.0,
        )?;
        let ran = oracle.run(under, &content, &case.inputs, None)?;
        let [expected, result] = [case.answer, ran.answer.ok()].map(|answer| answer.map(u8::from));
        let failure = crash(&ran).or_else(|| {
            let wanted = expected.map_or("no answer".to_owned(), |answer| answer.to_string());
            let got = ran.answer.map_or_else(
                |cause| cause.to_string(),
                |answer| format!("it answered {}", u8::from(answer)),
            );
            (expected != result).then(|| format!("expected {wanted}, and {got}"))
        });
        let mut done =
            Exercised { file: case.file, expected, result, variants: 0, failure, saved: None };
        let mut dice = Dice(number);
        while done.failure.is_none() && done.variants < rounds.saturating_mul(3) {
            let (how, damaged) = damage(&content, done.variants, &mut dice);
            match crash(&oracle.run(under, &damaged, &case.inputs, None)?) {
                None => done.variants += 1,
                Some(why) => {
                    let path = folder.join("failures").join(format!("case-{number}-{how}"));
                    file::write_public(&path, &damaged)?;
                    (done.failure, done.saved) =
                        (Some(format!("on a {how} copy {why}")), Some(path));
                }
            }
        }
        Ok(done)
    };
    cases(folder)?.into_iter().zip(1..).map(exercise_one).collect()
}

/// An oracle may answer, or exit to say that it will not. Anything else is a fault in it.
fn crash(ran: &Ran) -> Option<String> {
    match ran.answer.err()? {
        Cause::ExitCode(RUST_PANIC) => Some("it panicked".to_owned()),
        Cause::ExitCode(GO_PANIC) if ran.stderr_bytes > 0 => Some("it panicked".to_owned()),
        Cause::ExitCode(_) => None,
        other => Some(other.to_string()),
    }
}

fn damage(content: &[u8], turn: usize, dice: &mut Dice) -> (&'static str, Vec<u8>) {
    match turn % 3 {
        // The first is empty.
        0 => {
            ("truncated", content[..if turn == 0 { 0 } else { dice.below(content.len()) }].to_vec())
        }
        1 => {
            let mut mutated = content.to_vec();
            for _ in 0..=dice.below(8) {
                let (at, value) = (
                    dice.below(content.len()),
                    [0, 0xFF, 0x7F, dice.below(256) as u8][dice.below(4)],
                );
                mutated.get_mut(at).into_iter().for_each(|byte| *byte = value);
            }
            ("mutated", mutated)
        }
        _ => ("random", (0..dice.below(4096)).map(|_| dice.below(256) as u8).collect()),
    }
}

/// A linear congruential generator, with Knuth's constants.
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound.max(1)
    }
}
