//! Reaches a console that runs in another process.

use std::path::PathBuf;

use stockade_console::approval::{Approver, EncryptedKey};
use stockade_console::{Client, socket_path};

use super::tools;
use crate::context::Ops;
use crate::error::Error;

/// A connection with an agent's rights.
pub fn agent_client(ops: &Ops) -> Result<Client, Error> {
    Ok(tools::client(ops.user(), &ops.rules()?))
}

/// This account's approval key, before its passphrase is given.
pub struct EncryptedApprover {
    key: EncryptedKey,
    socket: PathBuf,
}

impl EncryptedApprover {
    pub fn read(ops: &Ops) -> Result<Self, Error> {
        let key = EncryptedKey::read(ops.store())?;
        Ok(Self { key, socket: socket_path(ops.user(), &ops.config()?.console) })
    }

    pub fn unlock(&self, passphrase: &str) -> Result<Approver, Error> {
        Ok(Approver::unlock(&self.key, passphrase, &self.socket)?)
    }
}
