//! Tells the user's own interpreters from other programs, since a file's name proves nothing.

use std::fs;
use std::path::{Path, PathBuf};

use stockade_policy::code_loading::LAUNCHERS;
use stockade_policy::evidence::Doubt;
use stockade_policy::interpreter::FAMILIES;
use stockade_sandbox::is_always_readable;
use stockade_store::file;
use stockade_types::Sha256Hash;

use super::hash_of;
use crate::environment::SYSTEM_PATH;
use crate::plan::Plan;
use crate::shebang::Shebang;
use crate::{UserContext, interpreter};

/// Refuses an interpreter that could have come with a project, and could run anything in place of
/// the script.
pub(super) fn check_installed(plan: &Plan<'_>, real: &Path) -> Result<(), Doubt> {
    let user = plan.user;
    if is_always_readable(real) {
        return Ok(());
    }
    let is_in_project = real.starts_with(&user.directory)
        && !plan.guarded_paths().is_home_or_above(&user.directory);
    let name = real.file_name().unwrap_or_default();
    let is_on_path = || folders(user).any(|folder| file::resolve(&folder.join(name)) == real);
    if !is_in_project && (interpreter::is_in_installation(real) || is_on_path()) {
        return Ok(());
    }
    Err(Doubt::Interpreter(user.abbreviate(real)))
}

/// Refuses an entry's `interpreter` that is another program than the script's first line names.
pub(super) fn check_named_by(plan: &Plan<'_>, script: &Path, used: &Path) -> Result<(), Doubt> {
    let words = Shebang::of_file(script).map(|shebang| shebang.command()).unwrap_or_default();
    let is_named = words.first().map(Path::new).is_some_and(|named| {
        let family = interpreter::family(named);
        named.file_name() == used.file_name()
            || (family.is_some() && family == interpreter::family(used))
    });
    if is_named { Ok(()) } else { Err(Doubt::Interpreter(plan.user.abbreviate(used))) }
}

/// The name of an interpreter or a launcher on PATH that this program is a copy of.
pub(super) fn same_on_path(user: &UserContext, real: &Path, hash: Sha256Hash) -> Option<String> {
    let size_of = |path: &Path| fs::metadata(path).ok().map(|metadata| metadata.len());
    let size = size_of(real)?;
    let folders: Vec<_> = folders(user).collect();
    let is_same = |path: PathBuf| size_of(&path) == Some(size) && hash_of(&path) == Some(hash);
    let mut names = FAMILIES.iter().chain(&["python3"]).chain(LAUNCHERS);
    let name = names.find(|name| folders.iter().any(|folder| is_same(folder.join(name))))?;
    Some((*name).to_owned())
}

fn folders(user: &UserContext) -> impl Iterator<Item = PathBuf> {
    let own = user.without_entry_variables().search_path();
    own.into_iter().chain(SYSTEM_PATH.iter().map(PathBuf::from))
}
