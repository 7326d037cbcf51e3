//! The process that submitted a plan.

use std::fs;

use rustix::process::geteuid;
use serde::{Deserialize, Serialize};
use stockade_diagnostics::text;
use stockade_launch::{Account, PeerCredentials};

const MAX_PROGRAM_LENGTH: usize = 100;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requester {
    pub uid: u32,
    pub gid: u32,
    /// The process id, or 0 for a process in another PID namespace.
    pub pid: u32,
    pub account: Option<String>,
    pub program: Option<String>,
    /// Whether the requester is the console's own account or root, and so can read the files
    /// directly.
    pub can_bypass_console: bool,
}

impl Requester {
    pub(crate) fn of(PeerCredentials { uid, gid, pid }: PeerCredentials) -> Self {
        let program = program_of(pid);
        Self {
            uid,
            gid,
            pid,
            account: Account::numbered(uid).map(|account| account.name),
            program: program.map(|name| text::shorten(name.trim_end(), MAX_PROGRAM_LENGTH).into()),
            can_bypass_console: uid == 0 || uid == geteuid().as_raw(),
        }
    }
}

/// The path of a process's executable. Only the process's own account can read that path, so the
/// fallback is the name that the process gives itself.
fn program_of(pid: u32) -> Option<String> {
    match fs::read_link(format!("/proc/{pid}/exe")) {
        Ok(path) => Some(path.display().to_string()),
        Err(_) => fs::read_to_string(format!("/proc/{pid}/comm")).ok(),
    }
}
