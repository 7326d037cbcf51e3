//! What a trial tells the command that runs it, since it writes none of the addon's own files.

use stockade_launch::Denials;
use stockade_permissions::denial::Explanation;
use stockade_store::AddonLog;

/// Each field is about the process that was started last.
#[derive(Clone, Default)]
pub struct TrialRecord {
    /// Where the addon's output goes, if the command wants it.
    pub(crate) log: Option<AddonLog>,
    pub denials: Denials,
    /// The sandbox's part in the last failure.
    pub explanation: Option<Explanation>,
}
