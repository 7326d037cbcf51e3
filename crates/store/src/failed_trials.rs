//! What is kept of an addon whose trial start failed, so that the next try can build on it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stockade_document::Document;
use stockade_permissions::Grants;
use stockade_permissions::denial::Denial;
use stockade_policy::server::ServerEntry;
use stockade_types::{AddonName, Sha256Hash};

use crate::{AddonLog, Error, Store, WriteLock, file};

const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_FAILED_TRIALS: usize = 5;

/// Nothing in it is served, and it holds no secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct FailedTrial {
    pub failed_at: SystemTime,
    /// The content hash of the entry that the user asked for, before `allowed` was added.
    pub request: Sha256Hash,
    /// The entry that was tried, without its arguments and variables.
    pub entry: Value,
    /// The grants that the user has agreed to since. They hold only for the same `request`.
    pub allowed: Grants,
    pub denials: Vec<Denial>,
    /// `None` if the command held a secret.
    pub command: Option<TypedCommand>,
    pub download: Option<KeptDownload>,
}

/// One of Stockade's commands, as the user ran it.
#[derive(Clone, Serialize, Deserialize)]
pub struct TypedCommand {
    pub words: Vec<String>,
    pub directory: PathBuf,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeptDownload {
    /// Is equal for two installs only if they would download the same thing.
    pub key: Sha256Hash,
    /// The name of the install's folder, among those of its addon.
    pub folder: String,
    pub lockfile_hash: Option<Sha256Hash>,
    pub downloaded_at: SystemTime,
    /// What the download filled into the entry.
    pub filled_in: Vec<FilledValue>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FilledValue {
    /// A JSON pointer into the entry.
    pub pointer: String,
    /// A hash of the value that was there before, which may be a secret.
    pub before: Sha256Hash,
    pub after: Value,
    /// For a list, where each item that it had before has moved: the old index and the new. Such an
    /// item may be a secret, and is null in `after`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moved: Vec<(usize, usize)>,
}

impl FailedTrial {
    /// `None` if the record has been damaged.
    pub fn tried_entry(&self) -> Option<ServerEntry> {
        let document = Document::json(self.entry.to_string().as_bytes()).ok()?;
        ServerEntry::read(document.root()).ok()
    }
}

impl Store {
    /// A record that is too old or cannot be read counts as absent. That grants nothing, and costs
    /// only a download.
    pub fn failed_trial(&self, addon: &AddonName) -> Option<FailedTrial> {
        let path = self.failed_trial_file(addon);
        let mut trial: FailedTrial = file::read_json(&path, "delete it").ok()??;
        trial.download = trial.download.filter(|download| is_recent(download.downloaded_at));
        is_recent(trial.failed_at).then_some(trial)
    }

    /// What the addon printed in its last failed trial start.
    pub fn failed_trial_log(&self, addon: &AddonName) -> AddonLog {
        let folder = self.failed_trials_dir();
        let current = folder.join(format!("{addon}.log"));
        AddonLog { current, previous: folder.join(format!("{addon}.log.1")) }
    }

    fn failed_trial_file(&self, addon: &AddonName) -> PathBuf {
        self.failed_trials_dir().join(format!("{addon}.json"))
    }

    fn failed_trials_dir(&self) -> PathBuf {
        self.addons_dir().join("trials")
    }
}

impl WriteLock<'_> {
    pub fn save_failed_trial(&self, addon: &AddonName, trial: &FailedTrial) -> Result<(), Error> {
        file::write_json(&self.failed_trial_file(addon), trial)
    }

    /// The next cleanup deletes the download that the record kept.
    pub fn forget_failed_trial(&self, addon: &AddonName) -> Result<(), Error> {
        file::remove_if_present(&self.failed_trial_file(addon))?;
        self.failed_trial_log(addon).delete()?;
        // This removes only an empty folder.
        let _ = std::fs::remove_dir(self.failed_trials_dir());
        Ok(())
    }

    /// Forgets the trials that are too old, and the oldest of too many.
    pub fn forget_old_failed_trials(&self) -> Result<(), Error> {
        let mut recent = Vec::new();
        for path in file::entries(&self.failed_trials_dir()) {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let Some(Ok(addon)) = file_name.strip_suffix(".json").map(str::parse::<AddonName>)
            else {
                continue;
            };
            match self.failed_trial(&addon) {
                Some(trial) => recent.push((trial.failed_at, addon)),
                None => self.forget_failed_trial(&addon)?,
            }
        }
        recent.sort_by_key(|(failed_at, _)| *failed_at);
        for (_, addon) in recent.iter().rev().skip(MAX_FAILED_TRIALS) {
            self.forget_failed_trial(addon)?;
        }
        Ok(())
    }
}

/// A time in the future is not recent, since the clock has been changed.
fn is_recent(time: SystemTime) -> bool {
    time.elapsed().is_ok_and(|age| age <= MAX_AGE)
}
