//! What the console keeps: the answers given about each file, and who may approve.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_types::Sha256Hash;

use crate::{Error, Store, WriteLock, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct MapFile<T> {
    format_version: u64,
    entries: BTreeMap<String, T>,
}

/// What an oracle without inputs has said about one content.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredAnswer {
    pub oracle: String,
    /// The plan that paid for the answer.
    pub plan_id: String,
    /// The file's name in that plan, as `SOURCE/KEY`.
    pub file: String,
    pub result: Result<bool, StoredFailure>,
    pub duration_ms: u64,
}

/// Why an oracle gave no answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredFailure {
    /// One word, for programs.
    pub cause: String,
    pub reason: String,
}

/// The answers about one content, each under a hash of its oracle's manifest and binary.
pub type StoredAnswers = BTreeMap<String, StoredAnswer>;

impl Store {
    pub fn console_dir(&self) -> PathBuf {
        self.data_dir.join("console")
    }

    /// How many answers have been given about each file, by the SHA-256 of the file's content.
    pub fn answers_spent(&self) -> Result<BTreeMap<String, u64>, Error> {
        read(&self.budget_file(), "correct the file; deleting it gives every file a new budget")
    }

    pub fn stored_answers(&self, file: Sha256Hash) -> Result<StoredAnswers, Error> {
        read(&self.answers_file(file), "delete the file; its questions are then charged again")
    }

    /// The approvers' public keys, by the approvers' names.
    pub fn approvers(&self) -> Result<BTreeMap<String, String>, Error> {
        read(&self.approvers_file(), "correct the file, or delete it and enroll again")
    }

    fn budget_file(&self) -> PathBuf {
        self.console_dir().join("budget.json")
    }

    fn answers_file(&self, file: Sha256Hash) -> PathBuf {
        self.console_dir().join("answers").join(format!("{file}.json"))
    }

    fn approvers_file(&self) -> PathBuf {
        self.console_dir().join("approvers.json")
    }
}

impl WriteLock<'_> {
    pub fn save_answers_spent(&self, entries: BTreeMap<String, u64>) -> Result<(), Error> {
        write(&self.budget_file(), entries)
    }

    pub fn save_stored_answers(
        &self,
        file: Sha256Hash,
        answers: StoredAnswers,
    ) -> Result<(), Error> {
        write(&self.answers_file(file), answers)
    }

    pub fn forget_stored_answers(&self, file: Sha256Hash) -> Result<(), Error> {
        file::remove_if_present(&self.answers_file(file))
    }

    pub fn save_approvers(&self, entries: BTreeMap<String, String>) -> Result<(), Error> {
        write(&self.approvers_file(), entries)
    }
}

fn write<T: Serialize>(path: &Path, entries: BTreeMap<String, T>) -> Result<(), Error> {
    file::write_json(path, &MapFile { format_version: FORMAT_VERSION, entries })
}

fn read<T: DeserializeOwned>(path: &Path, repair: &str) -> Result<BTreeMap<String, T>, Error> {
    let Some(found) = file::read_json::<MapFile<T>>(path, repair)? else {
        return Ok(BTreeMap::new());
    };
    check_format(found.format_version, FORMAT_VERSION).map_err(Error::invalid(path))?;
    Ok(found.entries)
}
