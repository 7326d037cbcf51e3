//! What the plan says of the files that come along with a server, and of those that it lacks.

use std::path::PathBuf;

use stockade_permissions::Permissions;
use stockade_types::template;

use super::LocalPlanner;
use crate::import::home_files::HomeFile;
use crate::import::needs::{Need, Unlisted};
use crate::import::recipe::LocalRecipe;

impl LocalPlanner<'_> {
    /// Guesses what an unlisted server lacks. `now` is the recipe with today's values.
    pub(super) fn needs(
        &self,
        recipe: &LocalRecipe,
        now: &LocalRecipe,
        granted: &Permissions,
    ) -> Vec<Need> {
        let start = self.start_folder(recipe);
        let follows_client = recipe.cwd.as_ref().is_some_and(|cwd| template::uses_workspace(cwd));
        let is_fixed = self.project().is_some() || !follows_client;
        let server = Unlisted {
            user: self.user,
            entry_name: &self.entries[0].name,
            recipe: now,
            fixed_start: is_fixed.then_some(&start),
            permissions: granted,
        };
        server.needs()
    }

    /// Tells the user which files come along, and which guarded paths the server probably needs.
    pub(super) fn notes(&self, files: &[HomeFile], mut guarded_paths: Vec<PathBuf>) -> Vec<String> {
        let mut notes = Vec::new();
        for file in files {
            match file {
                HomeFile::Memory { origin } => {
                    let path = self.user.abbreviate(origin);
                    notes.push(if origin.is_file() {
                        format!("gets a copy of {path}, and uses that until you disconnect")
                    } else {
                        format!("saves among its own data until you disconnect, not in {path}")
                    });
                }
                HomeFile::GitIdentity { .. } => {
                    notes.push("gets your name and address for git".to_owned());
                }
                HomeFile::CredentialLink { target, .. } => guarded_paths.push(target.clone()),
            }
        }
        guarded_paths.dedup();
        // The files of one login are of no use alone, so they share a line.
        let is_of_aws = |path: &PathBuf| path.iter().any(|part| part == ".aws");
        for paths in guarded_paths.chunk_by(|one, other| is_of_aws(one) && is_of_aws(other)) {
            notes.push(Need::of_guarded_paths(self.user, paths).note(self.addon));
        }
        notes
    }
}
