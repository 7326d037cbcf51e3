//! Tells which entries belong to a project, and chooses the name of a new one.

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_policy::config::{Config, Entry};
use stockade_types::{AddonName, slug};

use crate::Error;
use crate::team::{LOCK_FILE, project_folder};

/// Each of the two leaves room for the other and for a number, within the length of a name.
const MAX_STEM_LENGTH: usize = 36;
const MAX_FOLDER_LENGTH: usize = 20;

/// The entry that `project`, a real path, has under a name. It may be limited to a folder below
/// the project's root.
pub fn project_entry<'c>(
    user: &UserContext,
    config: &'c Config,
    project: &Path,
    name: &str,
) -> Option<&'c Entry> {
    let mut named = config.gateway.entries.iter().filter(|entry| entry.served_name() == name);
    let there = user.in_folder(project);
    user.entry_of_project(config, project, name).or_else(|| {
        named.find(|entry| belong_to(&there, entry.workspaces.as_deref().unwrap_or_default()))
    })
}

/// The folder of the project that an entry belongs to, if that project has a lock.
pub fn locking_project(user: &UserContext, entry: &Entry) -> Option<PathBuf> {
    let projects = projects_of(user, entry.workspaces.as_deref()?);
    projects.into_iter().find(|project| project.join(LOCK_FILE).exists())
}

/// `there` is the user in the project's folder.
fn belong_to(there: &UserContext, workspaces: &[String]) -> bool {
    there.is_workspace_among(workspaces)
        || projects_of(there, workspaces).iter().any(|project| there.is_checkout_of(project))
}

fn projects_of(user: &UserContext, workspaces: &[String]) -> Vec<PathBuf> {
    let folders = workspaces.iter().map(|stored| user.workspace_folder(stored));
    folders.filter_map(|folder| project_folder(&user.in_folder(&folder))).collect()
}

/// The name for the entry that `project`, a real path, knows as `wanted`.
///
/// This is the name of the project's entry if it has one. Otherwise it is the first of `WANTED`,
/// `WANTED-FOLDER`, `WANTED-FOLDER-2` and so on that is not in `planned`, and under which nothing
/// else has an entry, a plugin, data, a secret or a login. Unless the result is `wanted`, the entry
/// needs that as its `alias`.
pub fn name_for_project(
    user: &UserContext,
    config: &Config,
    wanted: &AddonName,
    project: &Path,
    planned: &[AddonName],
) -> Result<AddonName, Error> {
    if let Some(entry) = project_entry(user, config, project, wanted) {
        return Ok(entry.name.parse()?);
    }
    let folder = project.file_name().map(|name| slug(&name.to_string_lossy()));
    let folder = folder.filter(|name| !name.is_empty()).unwrap_or_else(|| "project".to_owned());
    let stem = slug(&format!("{wanted:.MAX_STEM_LENGTH$}-{folder:.MAX_FOLDER_LENGTH$}"));

    let there = user.in_folder(project);
    let mut name = wanted.clone();
    let mut tries = 0;
    while planned.contains(&name) || is_taken(&there, config, &name)? {
        tries += 1;
        name = if tries == 1 { stem.parse()? } else { format!("{stem}-{tries}").parse()? };
    }
    Ok(name)
}

/// `there` is the user in the project's folder.
fn is_taken(there: &UserContext, config: &Config, name: &AddonName) -> Result<bool, Error> {
    let store = &there.store;
    if config.entry(name).is_some() || store.approvals()?.keys().any(|plugin| slug(plugin) == *name)
    {
        return Ok(true);
    }
    let has_data = store.addon_home(name).read_dir().is_ok_and(|mut files| files.next().is_some());
    let has_secret = store.secrets()?.all().any(|(secret, _)| secret.addon == Some(name.as_str()));
    let has_leftovers = has_data || has_secret || store.login_file(name).exists();
    Ok(has_leftovers && !belong_to(there, &store.former_workspaces(name)))
}
