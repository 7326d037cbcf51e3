//! Checks what is installed against what was approved.

use std::path::Path;

use serde::Serialize;
use stockade_diagnostics::explain;
use stockade_launch::UserContext;
use stockade_launch::runtimes::check_runtime;
use stockade_policy::config::Entry;
use stockade_policy::server::ServerEntry;
use stockade_store::{Record, Store};

use crate::diff::{self, Change, part};
use crate::paths::hash_file;
use crate::{Error, Lockfile, lockfile};

const SHOWN_HASH_DIGITS: usize = 12;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Integrity {
    #[serde(rename = "ok")]
    Intact,
    /// The entry or the code differs from what was approved.
    #[serde(rename = "DRIFT")]
    Drift,
    /// The addon was installed, and its entry is gone.
    #[serde(rename = "missing")]
    Missing,
    /// There is no record to compare the entry with, as for a hand-written entry.
    #[serde(rename = "unpinned")]
    Unrecorded,
}

#[derive(Debug, Clone, Serialize)]
pub struct Verification {
    pub name: String,
    pub status: Integrity,
    pub changes: Vec<Change>,
}

/// What a change is about when the addon's Node or Python is gone.
const INTERPRETER: &str = "interpreter";

impl Verification {
    /// Whether it has drifted in more than a lost interpreter, which nobody can undo.
    pub fn was_altered(&self) -> bool {
        let is_lost_interpreter =
            |change: &Change| change.part == part::CODE && change.what == INTERPRETER;
        let has_only_lost_interpreter =
            matches!(&self.changes[..], [change] if is_lost_interpreter(change));
        self.status == Integrity::Drift && !has_only_lost_interpreter
    }
}

/// Verifies one addon, or else every addon in the config or in `installed.json`.
pub fn verify(user: &UserContext, only: Option<&str>) -> Result<Vec<Verification>, Error> {
    let config = user.store.config()?;
    let installed = user.store.installed()?;
    let mut names: Vec<_> = config.gateway.entries.iter().map(|entry| &entry.name).collect();
    names.extend(installed.addons.keys().filter(|name| config.entry(name).is_none()));
    if let Some(only) = only {
        names.retain(|name| *name == only);
        if names.is_empty() {
            return Err(Error::not_installed(only, &config));
        }
    }

    let mut verifications = Vec::new();
    for name in names {
        let (status, changes) = match config.entry(name) {
            Some(entry) => verify_entry(user, entry, installed.addons.get(name)),
            None => (Integrity::Missing, Vec::new()),
        };
        verifications.push(Verification { name: name.clone(), status, changes });
    }
    Ok(verifications)
}

/// Compares an entry with its approval. `listed` is the addon's record in `installed.json`.
fn verify_entry(
    user: &UserContext,
    entry: &Entry,
    listed: Option<&Record>,
) -> (Integrity, Vec<Change>) {
    let unlisted = unlisted_record(&user.store, entry, listed);
    let record = unlisted.as_ref().or(listed);
    let Some(record) = record.filter(|record| record.content_hash.is_some()) else {
        return (Integrity::Unrecorded, Vec::new());
    };
    let server = match &entry.server {
        Ok(server) => server,
        Err(mistake) => {
            let change = Change::new(part::WIRING, "entry", "valid", mistake.to_string());
            return (Integrity::Drift, vec![change]);
        }
    };

    let mut changes = entry_drift(server, record);
    match code_drift(user, server, record) {
        Ok(code_changes) => changes.extend(code_changes.into_iter().map(with_short_hashes)),
        Err(error) => changes.push(Change::new(part::CODE, "folder", "readable", explain(&error))),
    }
    if let Err(error) = check_runtime(user, server) {
        changes.push(Change::new(part::CODE, INTERPRETER, "as installed", explain(&error)));
    }
    let status = if changes.is_empty() { Integrity::Intact } else { Integrity::Drift };
    (status, changes)
}

/// Returns the newest receipt's record, if `installed.json` lacks that record because a kill came
/// between saving the config and saving `installed.json`.
fn unlisted_record(store: &Store, entry: &Entry, listed: Option<&Record>) -> Option<Record> {
    let server = entry.server.as_ref().ok()?;
    let receipts = store.receipts(&server.name).ok()?;
    let (newest, older) = receipts.split_first()?;
    let is_list_outdated = match listed {
        Some(listed) => older.iter().any(|receipt| receipt.record == *listed),
        None => true,
    };
    if is_list_outdated && newest.is_for(server) { Some(newest.record.clone()) } else { None }
}

fn entry_drift(server: &ServerEntry, record: &Record) -> Vec<Change> {
    let current_hash = server.content_hash();
    let Some(approved_hash) = record.content_hash.filter(|hash| *hash != current_hash) else {
        return Vec::new();
    };
    if let Some(approved) = &record.approved_content {
        let changes = diff::of_approved_content(approved, &server.approved_content());
        if !changes.is_empty() {
            return changes;
        }
    }
    // The record does not show what changed, so only the hashes can be reported.
    let old = approved_hash.to_string();
    vec![Change::new(part::WIRING, "content_hash", old, current_hash.to_string())]
}

pub(crate) fn code_drift(
    user: &UserContext,
    server: &ServerEntry,
    record: &Record,
) -> Result<Vec<Change>, Error> {
    let mut changes = Vec::new();
    if let Some(folder) = lockfile::install_folder(user, server) {
        if lockfile::hash_of(user, server)? != record.code_hash {
            changes.push(Change::new(part::CODE, lockfile::FILE_NAME, "as installed", "rewritten"));
        }
        let recorded = Lockfile::read(&folder)?.unwrap_or_default().files;
        changes.extend(diff::between(part::CODE, &recorded, &lockfile::hash_tree(&folder)?));
    } else if let Some(command) = server.transport.command()
        && let Some(pin) = command.pin
    {
        let found = hash_file(&user.expand_path(&command.program, Path::new("/")))?;
        if found != pin {
            let program = &command.program;
            changes.push(Change::new(part::CODE, program, pin.to_string(), found.to_string()));
        }
    }
    Ok(changes)
}

/// Shortens each side of a change in the code, unless that side is a link's target.
fn with_short_hashes(change: Change) -> Change {
    let shorten = |text: String| {
        if text.starts_with(lockfile::LINK_MARKER) {
            text
        } else {
            text.chars().take(SHOWN_HASH_DIGITS).collect()
        }
    };
    Change { old: change.old.map(shorten), new: change.new.map(shorten), ..change }
}
