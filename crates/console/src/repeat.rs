//! A question without inputs is put to one content only once. A repeat gets the stored answer, and
//! costs the file nothing.
//!
//! Answers are stored by content, so an agent that could recognise a repeat would learn that two
//! files are equal. A repeat therefore needs an approval, counts against its handle, has the same
//! reply, and takes as long as the oracle took.

use std::time::Duration;

use stockade_store::{Store, StoredAnswer, StoredAnswers};
use stockade_types::Sha256Hash;

use crate::error::Error;
use crate::ticket::{Plan, Question};

/// The answers that are stored about one content.
pub(crate) struct EarlierAnswers(StoredAnswers);

impl EarlierAnswers {
    pub(crate) fn about(store: &Store, file: Sha256Hash) -> Result<Self, Error> {
        Ok(Self(store.stored_answers(file)?))
    }

    pub(crate) fn get(&self, question: &Question) -> Option<&StoredAnswer> {
        self.0.get(&key(question)?)
    }

    /// The names of the plan's oracles that have answered already.
    pub(crate) fn repeats_in(&self, plan: &Plan) -> Vec<String> {
        let repeats = plan.questions.iter().filter(|question| self.get(question).is_some());
        repeats.map(|question| question.identity.oracle.clone()).collect()
    }

    /// How long those oracles took, together.
    pub(crate) fn duration_of(&self, plan: &Plan) -> Duration {
        let repeats = plan.questions.iter().filter_map(|question| self.get(question));
        repeats.map(|answer| Duration::from_millis(answer.duration_ms).min(MAX_DURATION)).sum()
    }
}

/// No oracle may run for longer, whatever an edited file says.
const MAX_DURATION: Duration = Duration::from_secs(120);

/// Stores an answer, unless its question has inputs.
pub(crate) fn store_answer(
    store: &Store,
    file: Sha256Hash,
    question: &Question,
    answer: StoredAnswer,
) -> Result<(), Error> {
    let Some(key) = key(question) else { return Ok(()) };
    let store = store.lock()?;
    let mut answers = store.stored_answers(file)?;
    answers.insert(key, answer);
    Ok(store.save_stored_answers(file, answers)?)
}

/// The key covers the binary, since an updated oracle may answer differently. A question with
/// inputs has no key, since its answer depends on a value that is never stored.
fn key(question: &Question) -> Option<String> {
    if !question.meaning.inputs.is_empty() {
        return None;
    }
    let Question { manifest_sha256, binary_sha256, .. } = question;
    Some(Sha256Hash::of(format!("{manifest_sha256}{binary_sha256}")).to_string())
}
