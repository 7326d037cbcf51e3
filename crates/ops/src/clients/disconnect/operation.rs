//! The disconnect as a whole: which files it is for, its preview and its commit.

use std::path::{Path, PathBuf};

use stockade_clients::{
    Client, ClientEntry, ConfigFile, DenyRule, Edit, MemoryCopy, MissingSecret, backups_folder,
    is_tracked, memory_copies,
};
use stockade_diagnostics::explain;
use stockade_store::audit::ChangeEvent;
use stockade_store::file;

use super::locks;
use super::report::{Disconnected, Remaining, Restored};
use super::state::StateReview;
use super::users::gateway_entries;
use crate::clients::config::for_log;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

pub struct Disconnect {
    target: Target,
    missing: MissingSecret,
}

#[derive(PartialEq, Eq)]
enum Target {
    Client(Client),
    File(ConfigFile),
    All,
    /// All, and the entries that someone else wrote are about to stop working too.
    AllForGood,
}

impl Disconnect {
    /// `typed` is a client's name, a file or `all`.
    pub fn plan(ops: &Ops, typed: &str, missing: MissingSecret) -> Result<Self, Error> {
        let target = match Client::named(typed) {
            Some(client) => Target::Client(client),
            None if typed == "all" && !ops.user().directory.join(typed).is_file() => Target::All,
            None => Target::File(ConfigFile::at(ops.user(), typed)?),
        };
        Ok(Self { target, missing })
    }

    pub fn all(missing: MissingSecret) -> Self {
        Self { target: Target::All, missing }
    }

    pub(crate) fn for_good(missing: MissingSecret) -> Self {
        Self { target: Target::AllForGood, missing }
    }

    pub fn is_for_all(&self) -> bool {
        matches!(self.target, Target::All | Target::AllForGood)
    }

    /// What the commit would do. Nothing is written, and nobody is asked to unlock the keyring.
    pub(crate) fn preview(&self, ops: &Ops) -> Disconnected {
        self.run(ops, true).outcome
    }

    fn run(&self, ops: &Ops, is_preview: bool) -> Done<Disconnected> {
        let user = ops.user();
        let mut report =
            Disconnected { backups: backups_folder(ops.store()), ..Disconnected::default() };
        let mut edited = Vec::new();
        for file in ConfigFile::each_edited(user) {
            match file {
                Ok(file) => edited.push(file),
                Err(error) => report.failures.push(error.into()),
            }
        }
        let picked = self.pick(ops, &edited);
        // The records that an earlier import's origins are worked out from are about to go.
        let copies = note_memory_copies(ops, is_preview).unwrap_or_else(|error| {
            ops.warn(&explain(&error));
            Vec::new()
        });
        let undone = gateway_entries(&picked);

        let mut events = Vec::new();
        let mut failed = Vec::new();
        for file in &picked {
            let is_changed = if is_preview {
                file.has_edits(user)
            } else {
                file.restore(user, self.missing).map(|edit| edit != Edit::Unchanged)
            };
            let path = file.path.clone();
            match is_changed {
                Ok(true) => {
                    events.push(ChangeEvent::ClientDisconnected(for_log(file)));
                    let is_tracked = is_tracked(user, &path);
                    let has_markers = file.has_markers();
                    report.restored.push(Restored { path, is_tracked, has_markers });
                }
                Ok(false) if path.exists() => {}
                Ok(false) => report.gone.push(path),
                Err(error) => {
                    report.failures.push(error.into());
                    failed.push(path);
                }
            }
        }

        let projects = locks::project_folders(ops, &edited);
        let mut known = edited;
        known.extend(projects.iter().flat_map(|one| ConfigFile::all(&user.in_folder(one), None)));
        if let Target::File(named) = &self.target {
            known.push(named.clone());
        }
        let mut staying = gateway_entries(&known);
        if is_preview {
            staying.retain(|entry| report.restored.iter().all(|one| one.path != entry.file.path));
        }
        report.remaining = self.remaining(ops, &staying, &failed);
        if self.target == Target::AllForGood {
            staying.retain(|entry| failed.contains(&entry.file.path));
        }

        let undone = if self.is_for_all() { None } else { Some(undone.as_slice()) };
        StateReview { ops, undone, staying: &staying, is_preview }.carry_out(copies, &mut report);

        let mut released: Vec<_> = picked.iter().map(|file| file.path.clone()).collect();
        released.retain(|path| !failed.contains(path));
        released.retain(|path| staying.iter().all(|entry| entry.file.path != *path));
        report.removed_locks = locks::release(ops, &released, is_preview);
        let projects = if self.is_for_all() { projects } else { locks::projects_of(ops, &picked) };
        report.kept_locks.extend(locks::locks_in(ops, &projects));
        report.kept_locks.retain(|lock| !report.removed_locks.contains(lock));
        if self.is_for_all() {
            report.unserved = never_in_a_client(ops);
        }
        Done::logged(report, events)
    }

    fn pick(&self, ops: &Ops, edited: &[ConfigFile]) -> Vec<ConfigFile> {
        match &self.target {
            Target::File(named) => file_and_its_rule(ops, &named.path, edited.to_vec()),
            _ => edited.iter().filter(|file| self.covers(file)).cloned().collect(),
        }
    }

    fn covers(&self, file: &ConfigFile) -> bool {
        match &self.target {
            Target::Client(client) => file.client.is_same_product_as(*client),
            Target::File(named) => is_same(file, &named.path),
            Target::All | Target::AllForGood => true,
        }
    }

    /// The entries of a file that has failed are Stockade's own, and its error says so.
    fn remaining(&self, ops: &Ops, staying: &[ClientEntry], failed: &[PathBuf]) -> Vec<Remaining> {
        let mut remaining = Vec::new();
        for ClientEntry { name, file, .. } in staying {
            if self.covers(file) && !failed.contains(&file.path) {
                let is_tracked = is_tracked(ops.user(), &file.path);
                remaining.push(Remaining {
                    name: name.clone(),
                    file: file.path.clone(),
                    is_tracked,
                });
            }
        }
        remaining
    }
}

impl Plan for Disconnect {
    type Outcome = Disconnected;

    fn consent(&self) -> Consent {
        Consent::NotNeeded
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<Disconnected>, Error> {
        Ok(self.run(ops, false))
    }
}

fn note_memory_copies(ops: &Ops, is_preview: bool) -> Result<Vec<MemoryCopy>, Error> {
    let copies = memory_copies(ops.user())?;
    if !is_preview {
        for copy in &copies {
            copy.note(&ops.store().lock()?)?;
        }
    }
    Ok(copies)
}

fn never_in_a_client(ops: &Ops) -> Vec<String> {
    let imported = ops.store().imported().unwrap_or_default();
    let config = ops.config().unwrap_or_default();
    let enabled = config.servers().filter(|server| server.enabled);
    let mut names: Vec<_> = enabled.map(|server| server.name.to_string()).collect();
    names.retain(|name| !imported.contains_key(name));
    let plugins = ops.store().approvals().unwrap_or_default().into_iter();
    names.extend(plugins.filter(|(_, approval)| approval.enabled).map(|(name, _)| name));
    names
}

fn is_same(file: &ConfigFile, path: &Path) -> bool {
    file::resolve(&file.path) == file::resolve(path)
}

/// Picks the named one of the edited files. Its client's rule goes with that client's last file.
fn file_and_its_rule(ops: &Ops, named: &Path, edited: Vec<ConfigFile>) -> Vec<ConfigFile> {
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
