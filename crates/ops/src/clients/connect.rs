//! Adds the gateway to a client's config, and puts the config back. Neither grants anything, so
//! neither needs consent.

use std::path::PathBuf;

use stockade_clients::{Client, ClientEntry, ConfigFile, Connector, Edit};
use stockade_store::audit::ChangeEvent;
use stockade_store::file;

use super::config::{ClientConfig, FileEdit, for_log};
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub struct Connect(ConfigFile);

impl Connect {
    /// `target` is a client's name or a file.
    pub fn plan(ops: &Ops, target: &str) -> Result<Self, Error> {
        match Client::named(target) {
            Some(client) => Ok(Self(ConfigFile::for_new_entry(ops.user(), client))),
            None => Ok(Self(ConfigFile::at(ops.user(), target)?)),
        }
    }
}

impl Plan for Connect {
    type Outcome = FileEdit;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<FileEdit>, Error> {
        let Self(file) = self;
        let connector = Connector::for_file(ops.user(), &file);
        let edit = file.edit(ops.user(), |document| connector.connect(document))?;
        let edit = FileEdit::new(ops, &file, &connector, edit);
        if !edit.changed {
            return Ok(Done::unlogged(edit));
        }
        Ok(Done::logged(edit, [ChangeEvent::ClientConnected(for_log(&file))]))
    }
}

/// Undoes Stockade's edits of one file.
pub struct Disconnect(ConfigFile);

pub struct Disconnected {
    pub config: ClientConfig,
    pub restoration: Restoration,
    /// The entries that still run Stockade, since someone else wrote them.
    pub remaining: Vec<String>,
}

pub enum Restoration {
    Restored,
    Unchanged,
    FileIsGone { backups: PathBuf },
}

impl Disconnect {
    /// One plan for each edited file of `target`, which is a client's name or a file.
    pub fn plan_each(ops: &Ops, target: &str) -> Result<Vec<Self>, Error> {
        let mut edited = ConfigFile::edited(ops.user())?;
        if let Some(client) = Client::named(target) {
            edited.retain(|file| file.client.is_same_product_as(client));
        } else {
            let named = file::resolve(&ConfigFile::at(ops.user(), target)?.path);
            edited.retain(|file| file::resolve(&file.path) == named);
        }
        Ok(edited.into_iter().map(Self).collect())
    }
}

impl Plan for Disconnect {
    type Outcome = Disconnected;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Disconnected>, Error> {
        let Self(file) = self;
        let mut events = Vec::new();
        let restoration = match file.restore(ops.user())? {
            Edit::Written { .. } => {
                events.push(ChangeEvent::ClientDisconnected(for_log(&file)));
                Restoration::Restored
            }
            Edit::Unchanged if file.path.exists() => Restoration::Unchanged,
            Edit::Unchanged => {
                Restoration::FileIsGone { backups: ops.store().clients_dir().join("backups") }
            }
        };
        let servers = file.entries().unwrap_or_default().into_iter();
        let remaining =
            servers.filter(ClientEntry::runs_stockade).map(|server| server.name).collect();
        Ok(Done::logged(
            Disconnected { config: ClientConfig(file), restoration, remaining },
            events,
        ))
    }
}
