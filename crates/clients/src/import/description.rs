//! What the plan says of a move, without any secret.

use std::collections::BTreeMap;

use stockade_diagnostics::text;
use stockade_launch::UserContext;
use stockade_types::env_reference::Values;
use stockade_types::template;

use super::Move;
use super::recipe::{Forwarded, References, Target};
use super::runner::Meaning;

impl Move {
    /// The folder that the addon starts in, in stored form. `None` unless it is new and local.
    pub fn cwd(&self) -> Option<&str> {
        self.recipe.local().filter(|_| !self.is_installed)?.cwd.as_deref()
    }

    /// The file of variables that the addon gets at each start, in stored form.
    pub fn env_file(&self) -> Option<&str> {
        Some(&self.recipe.local()?.env_file.as_ref()?.path)
    }

    /// Lists the placeholders and the variables that are filled in anew at each start.
    pub fn filled_at_start(&self) -> Vec<String> {
        let References { variables, forwarded } = &self.recipe.references;
        let set_by_entry =
            self.recipe.local().into_iter().flat_map(|one| one.client_variables.keys());
        let names = variables.iter().chain(set_by_entry).map(|name| format!("${name}"));
        let mut filled: Vec<_> = names.chain(forwarded.values().map(Forwarded::shown)).collect();
        filled.sort();
        filled.dedup();
        filled
    }

    /// Lists the variables that [`Self::filled_at_start`] accounts for.
    pub fn supplied_variables(&self) -> Vec<String> {
        let mut names = self.recipe.references.names();
        names.extend(
            self.recipe.local().into_iter().flat_map(|one| one.client_variables.keys().cloned()),
        );
        names
    }

    /// Describes the server by its package, its address or its command line, without any secret.
    pub fn summary(&self, user: &UserContext) -> String {
        if let Some(Meaning::Install(install)) = &self.meaning {
            return install.spec.to_string();
        }
        // Each reference is shown as the variable or the placeholder that it stands for.
        let References { variables, forwarded } = &self.recipe.references;
        let mut env = BTreeMap::new();
        env.extend(variables.iter().map(|name| (name.into(), format!("${name}").into())));
        env.extend(forwarded.iter().map(|(name, one)| (name.into(), one.shown().into())));
        let shown = Values { granted: &self.recipe.references.names(), env: &env };
        match &self.recipe.target {
            Target::Remote(remote) => shown.fill_address(remote.url.as_str()),
            Target::Local(local) => {
                let abbreviate =
                    |word: &String| user.abbreviate(template::display(&shown.fill(word)).as_ref());
                let words: Vec<_> = local.words.iter().map(abbreviate).collect();
                text::command_line(words.iter().map(String::as_str))
            }
        }
    }
}
