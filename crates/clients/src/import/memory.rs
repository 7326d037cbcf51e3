//! Finds the file that the memory server uses without Stockade. It is beside the server's code
//! unless a variable names another, and a confined server cannot write there.

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_store::{Error, file};
use stockade_types::env_reference::Values;
use stockade_types::package::Package;
use stockade_types::{AddonName, template};

use super::home_files::HomeFile;
use super::npm_installs::{modified, npm_installs};
use super::read::read_recipe;
use super::recipe::LocalRecipe;
use crate::history;
use crate::replaced::{Replaced, replaced_entries};
use crate::state::{MEMORY_FILE, MemoryCopy};

const MEMORY_SERVER: &str = "@modelcontextprotocol/server-memory";
const MEMORY_VARIABLE: &str = "MEMORY_FILE_PATH";
/// The name that older versions of the memory server give their file.
const OLD_MEMORY_FILE: &str = "memory.json";

/// If the package is the memory server, points the recipe at a file in the private HOME, and returns
/// that file. `now` is the recipe with today's values.
pub(super) fn relocate(
    user: &UserContext,
    project: Option<&Path>,
    package: &Package,
    now: &LocalRecipe,
    recipe: &mut LocalRecipe,
) -> Option<HomeFile> {
    if package.name != MEMORY_SERVER {
        return None;
    }
    let new_path = format!("{}/{MEMORY_FILE}", template::DATA);
    recipe.env.insert(MEMORY_VARIABLE.to_owned(), new_path);
    let named = now.env.get(MEMORY_VARIABLE).map(String::as_str);
    Some(HomeFile::Memory { origin: origin(user, project, package, named)? })
}

/// Returns the newest file that the server has used, or else the one that it would use. `named` is
/// the server's variable, in stored form.
fn origin(
    user: &UserContext,
    project: Option<&Path>,
    package: &Package,
    named: Option<&str>,
) -> Option<PathBuf> {
    let paths = match named {
        Some(stored) => vec![user.expand_path(stored, Path::new("/"))],
        None => vec![MEMORY_FILE.into(), OLD_MEMORY_FILE.into()],
    };
    let mut files: Vec<_> = paths.iter().filter(|path| path.is_absolute()).cloned().collect();
    // The server takes a relative path from its own code's folder.
    for install in npm_installs(user, project, package) {
        files.extend(paths.iter().map(|path| install.join("dist").join(path)));
    }
    let newest = files.iter().filter(|path| path.is_file()).max_by_key(|path| modified(path));
    Some(file::resolve(newest.or(files.first())?))
}

/// Lists the copies of all imported memory servers. Where an import noted no origin, as those of
/// release 0.1.0 did not, it is worked out from the entry that was imported.
pub fn memory_copies(user: &UserContext) -> Result<Vec<MemoryCopy>, Error> {
    let mut copies = MemoryCopy::noted(&user.store)?;
    for record in history::each_record(&user.store).into_iter().flatten() {
        for replaced in replaced_entries(user, &record) {
            if let Some((addon, origin)) = earlier_origin(user, replaced)
                && !copies.iter().any(|copy| copy.addon == addon)
            {
                copies.push(MemoryCopy::unnoted(&user.store, &addon, origin));
            }
        }
    }
    Ok(copies)
}

fn earlier_origin(user: &UserContext, replaced: Replaced) -> Option<(AddonName, PathBuf)> {
    let project = replaced.original.project.as_deref();
    let recipe = read_recipe(user, None, &replaced.original).ok()?;
    let local = recipe.local()?;
    let invocation = local.invocation()?;
    let package = invocation.package().filter(|package| package.name == MEMORY_SERVER)?;
    // Where the client fills in the path, or a file does, the path of that day is not known.
    if local.client_variables.contains_key(MEMORY_VARIABLE) || local.env_file.is_some() {
        return None;
    }
    let values = Values { granted: &recipe.references.names(), env: &user.env };
    let mut named = local.env.get(MEMORY_VARIABLE).map(|stored| values.fill(stored));
    if let Some(stored) = named.as_mut().filter(|stored| template::uses_workspace(stored)) {
        *stored = template::with_workspace(stored, project?);
    }

    let identity = recipe.identity(project).to_string();
    let mut imported = user.store.imported().ok()?.into_iter();
    let addon = imported.find(|(addon, recorded)| match &replaced.addon {
        Some(served) => served == addon,
        None => *recorded == identity,
    })?;
    Some((addon.0.parse().ok()?, origin(user, project, package, named.as_deref())?))
}
