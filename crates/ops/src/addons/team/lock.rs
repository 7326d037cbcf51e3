//! Writes a project's `stockade.lock`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use stockade_diagnostics::with_causes;
use stockade_install::TeamError;
use stockade_install::team::{
    LOCK_FILE, LOCK_HEADING, Places, TeamFile, is_served_in, locked_names, project_folder,
};
use stockade_store::file;
use stockade_types::AddonName;

use super::export::{Export, chosen_entries};
use super::notes::warn_of_shared_settings;
use crate::context::Ops;
use crate::error::Error;

#[derive(Default, Serialize)]
pub struct LockWritten {
    pub path: PathBuf,
    /// Whether there was no lock before.
    pub is_new: bool,
    pub added: Vec<AddonName>,
    pub changed: Vec<AddonName>,
    pub unchanged: Vec<AddonName>,
    /// The addons that the lock had, and that are not served in the project now.
    pub removed: Vec<AddonName>,
    /// The addons that could not be exported. One that the lock had stays as it was.
    pub left_out: Vec<String>,
}

/// Locks every addon that is served in the user's project, or else only those that are named.
pub fn export_project(ops: &Ops, only: &[String]) -> Result<LockWritten, Error> {
    let project = project_folder(ops.user()).ok_or(TeamError::NoProject)?;
    let written = write_lock(ops, &project, only)?;
    warn_of_shared_settings(ops, &ops.rules()?);
    Ok(written)
}

/// Adds or replaces these addons in the project's lock, and keeps the others.
pub fn write_project_lock(
    ops: &Ops,
    project: &Path,
    addons: &[AddonName],
) -> Result<LockWritten, Error> {
    let names: Vec<_> = addons.iter().map(ToString::to_string).collect();
    write_lock(&ops.with_user(ops.user().in_folder(project)), project, &names)
}

fn write_lock(ops: &Ops, project: &Path, only: &[String]) -> Result<LockWritten, Error> {
    let path = project.join(LOCK_FILE);
    let mut written = LockWritten { is_new: !path.exists(), path, ..LockWritten::default() };
    let earlier_names = locked_names(&written.path);
    let earlier = read_earlier(ops, &written.path, project, !only.is_empty())?;
    let mut export = export_served(ops, project, only)?;
    written.left_out = export.left_out.keys().cloned().collect();

    for addon in &mut export.addons {
        let name = addon.name.clone();
        match earlier.addons.iter().find(|earlier| earlier.name == name) {
            // Its spelling stays, so that whoever exports next makes no needless diff.
            Some(earlier) if earlier.is_same_as(addon) => {
                addon.clone_from(earlier);
                written.unchanged.push(name);
            }
            _ if earlier_names.contains(&name) => written.changed.push(name),
            _ => written.added.push(name),
        }
    }
    let is_exported =
        |export: &Export, name: &str| export.addons.iter().any(|one| one.name == *name);
    for addon in earlier.addons {
        let has_failed = export.left_out.remove(addon.name.as_str()).is_some();
        if has_failed || (!only.is_empty() && !is_exported(&export, &addon.name)) {
            export.addons.push(addon);
        }
    }
    for (name, reason) in earlier.left_out.into_iter().filter(|_| !only.is_empty()) {
        if !is_exported(&export, &name) {
            export.left_out.entry(name).or_insert(reason);
        }
    }
    written.removed =
        earlier_names.into_iter().filter(|name| !is_exported(&export, name)).collect();

    export.addons.sort_by(|one, other| one.name.as_str().cmp(other.name.as_str()));
    let text = format!("{LOCK_HEADING}{}", export.to_toml());
    file::write_public(&written.path, text.as_bytes())?;
    Ok(written)
}

fn export_served(ops: &Ops, project: &Path, only: &[String]) -> Result<Export, Error> {
    let rules = ops.rules()?;
    let user = &ops.user().in_folder(project);
    let mut export = Export::default();
    for entry in chosen_entries(ops, &rules, only)? {
        let is_served = match &entry.server {
            Ok(server) => is_served_in(user, server, project),
            Err(_) => user.entry_served_as(&rules.config, entry.served_name()) == Some(entry),
        };
        if is_served && !user.is_hidden_here(&rules.config, entry) {
            export.add(ops, &rules, entry, entry.served_name(), Some(project));
        } else if !only.is_empty() {
            return Err(Error::NotInProject(entry.name.clone()));
        }
    }
    for addon in &mut export.addons {
        addon.limit_to_project(user);
    }
    Ok(export)
}

/// Reads the lock that is about to be replaced. A whole export may replace one that has a mistake or
/// a conflict, since it keeps nothing of it.
fn read_earlier(ops: &Ops, path: &Path, project: &Path, is_kept: bool) -> Result<Export, Error> {
    check_no_link(path)?;
    let mut earlier = Export::default();
    if !path.exists() {
        return Ok(earlier);
    }
    let file = match TeamFile::read(path, &Places::new(ops.user(), Some(project.to_owned()))) {
        Ok(file) => file,
        Err(error) if is_kept || error.is_of_newer_format() => return Err(error.into()),
        Err(error) => {
            ops.warn(&format!("the lock is written afresh: {}", with_causes(&error)));
            return Ok(earlier);
        }
    };
    for table in file.tables {
        match table.addon {
            Ok(addon) => earlier.addons.push(addon),
            Err(error) if is_kept => return Err(error.into()),
            Err(error) => {
                let cause = with_causes(&error);
                ops.warn(&format!("what the lock had for {} is not kept: {cause}", table.name));
            }
        }
    }
    earlier.left_out = file.left_out;
    Ok(earlier)
}

pub(super) fn check_no_link(lock: &Path) -> Result<(), TeamError> {
    if lock.is_symlink() { Err(TeamError::LockIsLink(lock.to_owned())) } else { Ok(()) }
}
