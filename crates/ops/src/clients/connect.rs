//! Adds the gateway to a client's config, and puts the config back. Neither grants anything, so
//! neither needs consent.

use std::path::{Path, PathBuf};

use stockade_clients::{Client, ClientEntry, ConfigFile, Connector, DenyRule, Edit};
use stockade_store::audit::ChangeEvent;
use stockade_store::file;

use super::config::{ClientConfig, FileEdit, for_log};
use super::variables::edit_and_forward;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub struct Connect(ConfigFile);

impl Connect {
    /// `target` is a client's name or a file.
    pub fn plan(ops: &Ops, target: &str) -> Result<Self, Error> {
        match Client::named(target) {
            Some(client) => Ok(Self(ConfigFile::for_new_entry(ops.user(), client))),
            None => Ok(Self(ConfigFile::at_or_new(ops.user(), target)?)),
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
        let connector = Connector::for_file(ops.user(), &file, &ops.config().unwrap_or_default());
        let edit = edit_and_forward(ops, &file, |document| connector.connect(document))?;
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
            edited = file_and_its_rule(ops, &ConfigFile::at(ops.user(), target)?.path, edited);
        }
        Ok(edited.into_iter().map(Self).collect())
    }
}

/// Picks the named one of the edited files. Its client's rule goes with that client's last file.
fn file_and_its_rule(ops: &Ops, named: &Path, edited: Vec<ConfigFile>) -> Vec<ConfigFile> {
    let is_same = |file: &ConfigFile, path: &Path| file::resolve(&file.path) == file::resolve(path);
    let (mut picked, mut others): (Vec<_>, Vec<_>) =
        edited.into_iter().partition(|file| is_same(file, named));
    let Some(client) = picked.first().map(|file| file.client) else { return picked };
    others.retain(|file| file.client == client);
    let rule = DenyRule::of(ops.user(), client);
    if let ([only], Some(rule)) = (others.as_slice(), &rule)
        && is_same(only, &rule.path)
        && !only.entries().unwrap_or_default().iter().any(ClientEntry::runs_stockade)
    {
        picked.append(&mut others);
    }
    picked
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
        super::created_lock::release(ops, &file);
        let servers = file.entries().unwrap_or_default().into_iter();
        let remaining =
            servers.filter(ClientEntry::runs_stockade).map(|server| server.name).collect();
        Ok(Done::logged(
            Disconnected { config: ClientConfig(file), restoration, remaining },
            events,
        ))
    }
}
