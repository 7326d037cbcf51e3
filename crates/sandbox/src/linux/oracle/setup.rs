//! What the owner and an oracle's process agree on.

use std::os::fd::RawFd;

use serde::{Deserialize, Serialize};

use crate::OracleLimits;

/// The program name that tells this executable to become an oracle.
pub(super) const PROCESS_NAME: &str = "stockade-oracle";
/// The only variable in an oracle's environment.
pub(super) const PROTOCOL_VARIABLE: &str = "LOCKFILE_PLUGIN_PROTOCOL";

/// The one message from the owner. The message carries a descriptor for each of
/// `descriptor_numbers`, and then the binary unless the oracle is bundled.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) bundled_name: Option<String>,
    /// The number under which the oracle expects each descriptor.
    pub(super) descriptor_numbers: Vec<RawFd>,
    pub(super) limits: OracleLimits,
    pub(super) max_landlock_abi: Option<u32>,
}
