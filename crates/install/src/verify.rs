//! Checks what is installed against what was approved.

use std::path::Path;

use serde::Serialize;
use stockade_diagnostics::explain;
use stockade_launch::UserContext;
use stockade_policy::config::Entry;
use stockade_policy::server::ServerEntry;
use stockade_store::{Record, file};
use stockade_types::Sha256Hash;

use crate::diff::{self, Change};
use crate::{Error, Lock, lock};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Integrity {
    #[serde(rename = "ok")]
    Intact,
    #[serde(rename = "DRIFT")]
    Drift,
    /// It was installed, and its entry is gone.
    #[serde(rename = "missing")]
    Missing,
    /// There is no lock to compare it with, as for a hand-written entry.
    #[serde(rename = "unpinned")]
    Unpinned,
}

#[derive(Debug, Clone, Serialize)]
pub struct Verification {
    pub name: String,
    pub status: Integrity,
    pub changes: Vec<Change>,
}

pub fn verify(user: &UserContext, only: Option<&str>) -> Result<Vec<Verification>, Error> {
    let (config, installed) = (user.store.config()?, user.store.installed()?);
    let mut names: Vec<_> = config.gateway.entries.iter().map(|entry| &entry.name).collect();
    names.extend(installed.addons.keys().filter(|name| config.entry(name).is_none()));
    names.retain(|name| only.is_none_or(|only| only == *name));
    if let Some(name) = only.filter(|_| names.is_empty()) {
        return Err(Error::not_installed(name, &config));
    }
    let verification = |name: &String| {
        let listed = installed.addons.get(name);
        let unlisted = config.entry(name).and_then(|entry| unlisted_record(user, entry, listed));
        let record = unlisted.as_ref().or(listed).filter(|record| record.content_hash.is_some());
        let (status, changes) = match (config.entry(name), record) {
            (None, _) => (Integrity::Missing, Vec::new()),
            (Some(_), None) => (Integrity::Unpinned, Vec::new()),
            (Some(entry), Some(record)) => match drift(user, entry, record) {
                none if none.is_empty() => (Integrity::Intact, none),
                changes => (Integrity::Drift, changes),
            },
        };
        Verification { name: name.clone(), status, changes }
    };
    Ok(names.into_iter().map(verification).collect())
}

/// The newest approval, if a kill came between saving the config and saving `installed.json`.
fn unlisted_record(user: &UserContext, entry: &Entry, listed: Option<&Record>) -> Option<Record> {
    let server = entry.server.as_ref().ok()?;
    let receipts = user.store.receipts(&server.name).ok()?;
    let (newest, older) = receipts.split_first()?;
    let is_behind = listed.is_none_or(|listed| older.iter().any(|old| old.record == *listed));
    (is_behind && newest.is_for(server)).then(|| newest.record.clone())
}

fn drift(user: &UserContext, entry: &Entry, record: &Record) -> Vec<Change> {
    let server = match &entry.server {
        Ok(server) => server,
        Err(mistake) => return vec![changed("wiring", "entry", "valid", mistake.to_string())],
    };
    let mut changes = Vec::new();
    if record.content_hash != Some(server.content_hash()) {
        changes.extend(
            record.wiring.iter().flat_map(|old| diff::of_wiring(old, &server.approved_content())),
        );
        if changes.is_empty() {
            let old = record.content_hash.map(|hash| hash.to_string()).unwrap_or_default();
            changes.push(changed(
                "wiring",
                "content_hash",
                &old,
                server.content_hash().to_string(),
            ));
        }
    }
    match code_drift(user, server, record) {
        Ok(found) => changes.extend(found),
        Err(error) => changes.push(changed("code", "folder", "readable", explain(&error))),
    }
    changes
}

fn code_drift(
    user: &UserContext,
    server: &ServerEntry,
    record: &Record,
) -> Result<Vec<Change>, Error> {
    let short = |hash: &str| {
        if hash.starts_with("->") { hash.to_owned() } else { hash.chars().take(12).collect() }
    };
    let mut changes = Vec::new();
    if let Some(folder) = lock::install_folder(user, server) {
        if lock::hash_of(user, server)? != record.code_hash {
            changes.push(changed("code", "lock.json", "as installed", "rewritten".to_owned()));
        }
        let locked = Lock::read(&folder)?.unwrap_or_default().files;
        changes.extend(diff::between("code", &locked, &lock::inventory(&folder)?));
    } else if let Some(local) = server.transport.command()
        && let Some(pinned) = local.pin
    {
        let command = user.expand_path(&local.program, Path::new("/"));
        let found = file::open_regular(&command)
            .and_then(Sha256Hash::of_reader)
            .map_err(stockade_store::Error::io("read", &command))?;
        changes.extend(
            (found != pinned)
                .then(|| changed("code", &local.program, &pinned.to_string(), found.to_string())),
        );
    }
    for hash in changes.iter_mut().flat_map(|change| [&mut change.old, &mut change.new]).flatten() {
        *hash = short(hash);
    }
    Ok(changes)
}

fn changed(part: &'static str, what: &str, old: &str, new: String) -> Change {
    Change { part, what: what.to_owned(), old: Some(old.to_owned()), new: Some(new) }
}
