//! Codex and opencode make one server of the entries that have the same name in the user's file and
//! in a project's. If only one of them ran Stockade, the client would get a mixture: Codex then
//! loads no config at all, or starts the server with Stockade's arguments.

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_store::file;

use crate::content::Content;
use crate::entry::{self, is_entry};
use crate::{ClientEntry, ConfigFile};

/// Returns the file of an entry that the client merges with this one, if rewriting this one would
/// change the result. With `is_removed`, the entry is to be removed instead.
pub(crate) fn merged_with(
    user: &UserContext,
    entry: &ClientEntry,
    is_removed: bool,
) -> Option<PathBuf> {
    if !entry.file.client.profile().merges_entries {
        return None;
    }
    let others = other_files(user, &entry.file);
    let mut others = others.iter().flat_map(|file| file.entries().unwrap_or_default());
    let merged = others.find(|other| {
        other.name == entry.name
            && !other.runs_stockade()
            && !is_independent(entry, other, is_removed)
    })?;
    Some(merged.file.path)
}

fn is_independent(entry: &ClientEntry, other: &ClientEntry, is_removed: bool) -> bool {
    let (one, other) = (&entry.value, &other.value);
    let has_same_surroundings =
        entry::variables(one) == entry::variables(other) && one["cwd"] == other["cwd"];
    if !is_entry(other) {
        // The other entry only has settings such as `enabled`, and needs this one to stay in place.
        let launch_keys = ["args", "env", "environment", "cwd", "headers", "http_headers"];
        return !is_removed && launch_keys.iter().all(|key| other[key].is_null());
    }
    let has_whole_command = |value: &serde_json::Value| {
        value["command"].is_array() || (value["command"].is_string() && value["args"].is_array())
    };
    has_whole_command(one) && has_whole_command(other) && has_same_surroundings
}

/// Lists the files that may be read together with `own`: the user's, the current project's, and for
/// the user's file those of the projects that it lists.
fn other_files(user: &UserContext, own: &ConfigFile) -> Vec<ConfigFile> {
    let mut in_project = user.clone();
    if let Some(project) = &own.project {
        in_project.directory.clone_from(project);
    }
    let mut files = ConfigFile::all(&in_project, Some(own.client));
    if let Ok(content) = Content::read(&own.path)
        && let Some(projects) = content.document["projects"].as_object()
    {
        for folder in projects.keys().map(Path::new) {
            for relative in own.client.profile().project_files {
                let project = Some(folder.to_owned());
                files.push(ConfigFile { client: own.client, path: folder.join(relative), project });
            }
        }
    }
    files.retain(|other| file::resolve(&other.path) != file::resolve(&own.path));
    files
}
