//! What a trial start shows of an addon, besides its offer.

use std::time::SystemTime;

use stockade_diagnostics::text;
use stockade_gateway::{Listing, LocalGateway, TrialRecord};
use stockade_launch::{Scratch, UserContext};
use stockade_permissions::denial::{Denial, Explanation};
use stockade_store::{AddonLog, file};

#[derive(Default)]
pub(crate) struct Seen {
    /// Why the addon did not start, without the note on its denials.
    pub(crate) failure: Option<String>,
    /// The sandbox's part in that failure.
    pub(crate) explanation: Option<Explanation>,
    /// What the addon was denied and, if it started, what its arguments name in vain.
    pub(crate) denials: Vec<Denial>,
    /// What the addon printed, masked, in the form of an addon's log.
    pub(crate) log: String,
}

impl Seen {
    pub(crate) fn of(record: TrialRecord, listing: &Listing, log: Option<TemporaryLog>) -> Self {
        let failure = listing.withheld.first().map(|one| one.reason.without_denial_note());
        let mut log = log.map(|log| log.read()).unwrap_or_default();
        // A program that could not even be executed has printed nothing.
        if log.is_empty()
            && let Some(failure) = &failure
        {
            let now = humantime::format_rfc3339_seconds(SystemTime::now());
            log = format!("{now} stockade: {}\n", text::one_line(failure));
        }
        let mut denials = record.denials.notable();
        if failure.is_none() {
            denials.splice(0..0, record.denials.closed_arguments());
        }
        Self { failure, explanation: record.explanation, denials, log }
    }
}

/// A log that is deleted when this value is dropped.
pub(crate) struct TemporaryLog {
    files: AddonLog,
    _folder: Scratch,
}

impl TemporaryLog {
    /// `None` if there is no folder for the log, which is no reason to stop a trial.
    pub(crate) fn attach(user: &UserContext, gateway: &LocalGateway) -> Option<Self> {
        let folder = user.scratch().ok()?;
        let current = folder.path().join("log");
        let files = AddonLog { current, previous: folder.path().join("log.1") };
        gateway.log_trial_to(files.clone());
        Some(Self { files, _folder: folder })
    }

    fn read(&self) -> String {
        let mut bytes = Vec::new();
        for path in [&self.files.previous, &self.files.current] {
            bytes.extend(file::read_if_present(path).ok().flatten().unwrap_or_default());
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
