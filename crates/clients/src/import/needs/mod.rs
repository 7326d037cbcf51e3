//! What a server probably needs although its entry does not name it.
//!
//! Such a server passes its trial start, and fails only once a tool is called. The signs of a need
//! are names and files that a repository can choose, so none is granted: the plan names the command.

mod folders;
mod services;

use std::path::{Path, PathBuf};

use stockade_launch::UserContext;
use stockade_manifest::runner::program_name;
use stockade_permissions::{Grants, Permissions, append_new, denial};
use stockade_types::{AddonName, template};

use super::own_code::OwnCode;
use super::recipe::LocalRecipe;

/// Words that say nothing of which server a name means.
const FILLER_WORDS: &[&str] = &["mcp", "server", "cli", "dev"];

/// One thing that a server lacks.
pub(super) struct Need {
    /// Continues "probably needs".
    what: String,
    grants: Grants,
}

/// A server that Stockade's registry does not list, as the import would install it.
pub(super) struct Unlisted<'a> {
    pub(super) user: &'a UserContext,
    pub(super) entry_name: &'a str,
    /// With today's values.
    pub(super) recipe: &'a LocalRecipe,
    /// The real path of the folder that it starts in. `None` if that follows its client.
    pub(super) fixed_start: Option<&'a Path>,
    pub(super) permissions: &'a Permissions,
}

impl Need {
    pub(super) fn of_guarded_paths(user: &UserContext, paths: &[PathBuf]) -> Self {
        let paths: Vec<_> = paths.iter().map(|path| user.abbreviate(path)).collect();
        let read = paths.iter().map(|path| template::literal(path)).collect();
        let verb = if paths.len() == 1 { "is" } else { "are" };
        let what = format!("{}, which {verb} guarded and not granted", paths.join(" and "));
        Self { what, grants: Grants { read, ..Grants::default() } }
    }

    pub(super) fn note(&self, addon: &AddonName) -> String {
        format!("probably needs {}: {}", self.what, denial::command(Some(addon), &self.grants))
    }
}

impl Unlisted<'_> {
    pub(super) fn needs(&self) -> Vec<Need> {
        let mut needs = Vec::new();
        needs.extend(folders::of_toolchain(self));
        needs.extend(folders::named_after(self));
        needs.extend(services::named_after(self));
        needs.extend(services::in_own_files(self));
        needs
    }

    /// The words of the server's name, in lower case. That is its package's or its program's name,
    /// or its entry's if the program only runs code that it is given.
    fn name_words(&self) -> Vec<String> {
        let words = &self.recipe.words;
        match self.recipe.invocation() {
            Some(invocation) => words_of(invocation.spec.base_name()),
            None if OwnCode::of(words).has_launcher => words_of(self.entry_name),
            None => words_of(program_name(&words[0])),
        }
    }

    /// The project's folder in stored form, as a command would name it.
    fn project(&self) -> String {
        match self.fixed_start {
            Some(folder) => self.stored(folder),
            None => template::WORKSPACE.to_owned(),
        }
    }

    fn stored(&self, path: &Path) -> String {
        template::literal(&self.user.abbreviate(path))
    }

    /// Whether a grant covers the path. One of home or above it leaves the hidden folders out.
    fn may_write(&self, path: &Path) -> bool {
        self.permissions.write.iter().any(|stored| {
            let granted: PathBuf = self.user.expand_path(stored, Path::new("/nowhere"));
            path.starts_with(&granted) && !self.user.home.starts_with(&granted)
        })
    }
}

fn words_of(name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for word in name.to_lowercase().split(|c: char| !c.is_ascii_alphanumeric()) {
        if !word.is_empty() && !FILLER_WORDS.contains(&word) {
            append_new(&mut words, &[word.to_owned()]);
        }
    }
    words
}
