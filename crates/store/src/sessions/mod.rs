//! The folders that the gateways of one session share.
//!
//! A session's folder is `sessions/KEY/ID`. The key says whose session it is, so that a gateway can
//! find it, and the id is new with each session. Each member holds a shared lock on `KEY`. So a
//! folder that can be locked exclusively has no member left, even if the last one was killed.

mod flow;
mod membership;

use std::path::{Path, PathBuf};

pub use self::flow::{FlowFile, FlowLine, FlowSnapshot};
pub use self::membership::Membership;
pub(crate) use self::membership::is_key_folder;
use crate::{Error, Store, file};

impl Store {
    pub(crate) fn sessions_dir(&self) -> PathBuf {
        self.data_dir.join("sessions")
    }

    /// The folder in which each running gateway has its control socket.
    pub fn gateways_dir(&self) -> PathBuf {
        self.data_dir.join("gateways")
    }
}

/// A short name for a new session. It tells sessions apart, and is no secret.
pub fn new_id() -> String {
    let mut bytes = [0; 6];
    if getrandom::fill(&mut bytes).is_err() {
        return format!("{:012x}", std::process::id());
    }
    hex::encode(bytes)
}

/// Makes a session's folder, with the files that it has from its first moment.
pub fn create_folder(folder: &Path) -> Result<(), Error> {
    file::create_private_dir(folder)?;
    FlowFile::create(folder)
}
