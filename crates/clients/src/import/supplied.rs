//! The variables that a client goes on supplying to a server after the import.

use serde_json::{Map, Value};
use stockade_launch::UserContext;

use super::recipe::Recipe;
use super::surroundings::CLAUDE_PROJECT_DIR;
use crate::{Client, ClientEntry, entry};

impl Recipe {
    /// Returns `user` with the folder and the variables that the gateway would get from the clients.
    pub(super) fn as_from_client(
        &self,
        user: &UserContext,
        entries: &[ClientEntry],
    ) -> UserContext {
        let mut user = user.clone();
        if let Some(project) = entries.first().and_then(|entry| entry.project.as_ref()) {
            user.directory.clone_from(project);
        }
        user.env.insert("PWD".into(), user.directory.clone().into());
        if entries.iter().any(|entry| entry.file.client == Client::ClaudeCode) {
            user.env.insert(CLAUDE_PROJECT_DIR.into(), user.directory.clone().into());
        }
        let forwarded = self.references.forwarded.iter().map(|(name, one)| (name, &one.value));
        let set_by_entry = self.local().into_iter().flat_map(|local| &local.client_variables);
        for (name, value) in forwarded.chain(set_by_entry) {
            if let Some(value) = value {
                user.set_entry_variable(name, value);
            }
        }
        user
    }

    /// Returns the variables that an entry has to set after the import, in its client's words.
    pub(super) fn variables_to_set(&self, entry: &ClientEntry) -> Map<String, Value> {
        let mut variables = entry::variables(&entry.value);
        variables.retain(|name, _| {
            self.local().is_some_and(|local| local.client_variables.contains_key(name))
        });
        for (name, forwarded) in &self.references.forwarded {
            variables.insert(name.clone(), forwarded.written.as_str().into());
        }
        for name in &self.references.variables {
            if let Some(reference) = entry.file.client.reference_to_pass_on(name) {
                variables.entry(name).or_insert(reference.into());
            }
        }
        variables
    }
}
