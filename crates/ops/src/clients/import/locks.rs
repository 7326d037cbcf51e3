//! Writes the lock beside each shared file that an import rewrites, so that colleagues can install
//! what the file now asks for.

use std::path::{Path, PathBuf};

use stockade_clients::{ConfigFile, CreatedLock, Move, Sharing, Stay};
use stockade_install::team::LOCK_FILE;
use stockade_install::{MissingAddons, project_entry, skim_names};
use stockade_types::AddonName;

use crate::addons::write_project_lock;
use crate::context::Ops;
use crate::error::Error;

/// What an import adds to one project's lock.
#[derive(Clone)]
pub struct LockChange {
    pub path: PathBuf,
    pub is_new: bool,
    /// The addons, by the names that they get in the lock.
    pub names: Vec<AddonName>,
    /// Those of `names` that the lock has already.
    pub replaced: Vec<AddonName>,
    /// The clients' files that rely on the lock.
    pub files: Vec<PathBuf>,
    /// Those of `names` that could not be locked.
    pub left_out: Vec<String>,
    /// Why the lock could not be written.
    pub failure: Option<String>,
    project: PathBuf,
    /// The same addons, by the names of their entries.
    addons: Vec<AddonName>,
}

/// What is left to do in a project whose files run Stockade already.
#[derive(PartialEq, Eq)]
pub enum ProjectAdvice {
    /// Its lock has addons that are not installed for it.
    Apply { project: PathBuf, missing: Vec<AddonName> },
    /// A tracked file asks for an addon of the project's that no lock has.
    Export { project: PathBuf },
}

impl LockChange {
    pub(super) fn plan_each(ops: &Ops, moves: &[Move]) -> Vec<Self> {
        let mut changes: Vec<Self> = Vec::new();
        for file in files_of(moves) {
            let Some(project) = file.lock_folder(ops.user()) else { continue };
            if !Sharing::of(ops.user(), &file).is_shared() {
                continue;
            }
            let index =
                changes.iter().position(|one| one.project == project).unwrap_or_else(|| {
                    changes.push(Self::of_nothing(project));
                    changes.len() - 1
                });
            changes[index].add(&file, moves);
        }
        changes
    }

    fn of_nothing(project: PathBuf) -> Self {
        let path = project.join(LOCK_FILE);
        Self {
            is_new: path.symlink_metadata().is_err(),
            path,
            names: Vec::new(),
            replaced: Vec::new(),
            files: Vec::new(),
            left_out: Vec::new(),
            failure: None,
            project,
            addons: Vec::new(),
        }
    }

    fn add(&mut self, file: &ConfigFile, moves: &[Move]) {
        self.files.push(file.path.clone());
        for planned in moves {
            let is_in_file = planned.entries.iter().any(|entry| entry.file == *file);
            if is_in_file && !self.addons.contains(&planned.addon) {
                self.addons.push(planned.addon.clone());
                self.names.push(planned.served_name().clone());
            }
        }
        self.replaced = skim_names(&self.path);
        self.replaced.retain(|name| self.names.contains(name));
    }

    /// Returns the addons that could not be locked, each of which has been reported.
    pub(super) fn write(&self, ops: &Ops) -> Result<Vec<String>, Error> {
        let created = CreatedLock::before_writing(ops.store(), &self.path)?;
        let written = write_project_lock(ops, &self.project, &self.addons)?;
        if let Some(created) = created {
            created.after_writing(ops.store(), &self.files)?;
        }
        Ok(written.left_out)
    }
}

pub(super) fn files_of(moves: &[Move]) -> Vec<ConfigFile> {
    let mut files = Vec::new();
    for entry in moves.iter().flat_map(|planned| &planned.entries) {
        if !files.contains(&entry.file) {
            files.push(entry.file.clone());
        }
    }
    files
}

impl ProjectAdvice {
    /// For the projects of the entries that stay, and for the one that the user is in.
    pub(super) fn for_each(ops: &Ops, stays: &[Stay]) -> Vec<Self> {
        let user = ops.user();
        let config = ops.config().unwrap_or_default();
        let apply_in = |folder: &Path| {
            let MissingAddons { project, names } =
                MissingAddons::here(&user.in_folder(folder), &config)?;
            Some(Self::Apply { project, missing: names })
        };
        let mut all = Vec::from_iter(apply_in(&user.directory));
        for Stay { entry, .. } in stays.iter().filter(|stay| stay.entry.runs_stockade()) {
            let Some(project) = entry.file.lock_folder(user) else { continue };
            let is_unlocked = |addon: &str| {
                project_entry(user, &config, &project, addon).is_some()
                    && !skim_names(&project.join(LOCK_FILE)).iter().any(|name| name == addon)
                    && Sharing::of(user, &entry.file) == Sharing::Tracked
            };
            let mut advice = apply_in(&project);
            if advice.is_none() && entry.addon().is_some_and(is_unlocked) {
                advice = Some(Self::Export { project });
            }
            all.extend(advice.filter(|advice| !all.contains(advice)));
        }
        all
    }
}
