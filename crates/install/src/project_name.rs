//! Chooses the name of an entry that belongs to one project.

use std::path::Path;

use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_types::{AddonName, slug};

use crate::Error;

/// Each of the two leaves room for the other and for a number, within the length of a name.
const MAX_STEM_LENGTH: usize = 36;
const MAX_FOLDER_LENGTH: usize = 20;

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
    if let Some(entry) = user.entry_of_project(config, project, wanted) {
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
    Ok(has_leftovers && !there.is_workspace_among(&store.former_workspaces(name)))
}
