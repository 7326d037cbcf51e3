//! What `addon set` changes, in an entry and among the user's additions. No I/O happens here.

use stockade_permissions::secret::SecretGrant;
use stockade_permissions::{Grants, append_new};
use stockade_policy::server::ServerEntry;
use stockade_store::Additions;
use stockade_types::template;

use crate::Error;

#[derive(Clone, Default)]
pub struct EntryEdit {
    /// Variables, with their values in stored form.
    pub env: Vec<(String, String)>,
    /// The variables whose values are to come from the secret store.
    pub secrets: Vec<String>,
    /// The variables that the addon is to lose, however it has got them so far.
    pub unset_env: Vec<String>,
    /// In stored form.
    pub cwd: Option<String>,
    /// As typed. They replace the arguments that the user gave before, and follow a manifest's own.
    pub args: Option<Vec<String>>,
}

impl EntryEdit {
    /// Changes `server` and its `additions` alike. `manifest_args` are in stored form.
    pub(crate) fn apply(
        &self,
        server: &mut ServerEntry,
        additions: &mut Additions,
        manifest_args: &[String],
    ) -> Result<(), Error> {
        let granted = server.grants();
        let mut lost = Grants::default();
        for name in &self.unset_env {
            let was_the_users = additions.env.iter().any(|(added, _)| added == name);
            // A value of the user's may hide a manifest's, which must not come back with an update.
            if server.transport.env_mut().remove(name).is_some() || was_the_users {
                append_new(&mut additions.unset_env, std::slice::from_ref(name));
            }
            additions.env.retain(|(added, _)| added != name);
            lost.env.extend(granted.env.iter().filter(|passed| *passed == name).cloned());
            lost.secrets.extend(granted.secrets.iter().filter(|one| one.name == *name).cloned());
        }
        server.disallow(&lost);
        additions.grants.remove(&lost);
        additions.withdrawn.add(&lost);

        for (name, value) in &self.env {
            server.transport.env_mut().insert(name.clone(), value.clone());
            additions.unset_env.retain(|unset| unset != name);
            additions.env.retain(|(added, _)| added != name);
            additions.env.push((name.clone(), value.clone()));
        }
        for name in &self.secrets {
            move_to_store(name, server, additions)?;
        }
        if let Some(args) = &self.args {
            let typed = args.iter().map(|argument| template::from_argument(argument));
            *server.transport.args_mut() = manifest_args.iter().cloned().chain(typed).collect();
            additions.args.clone_from(args);
        }
        if self.cwd.is_some() {
            additions.cwd.clone_from(&self.cwd);
            start_in_chosen_folder(server, additions);
        }
        Ok(())
    }
}

/// A secret that is granted already keeps the host that it is bound to.
fn move_to_store(
    name: &str,
    server: &mut ServerEntry,
    additions: &mut Additions,
) -> Result<(), Error> {
    additions.env.retain(|(added, _)| added != name);
    if server.transport.env_mut().remove(name).is_some() {
        append_new(&mut additions.unset_env, &[name.to_owned()]);
    }
    if !server.secrets.iter().any(|granted| granted.name == name) {
        let grant = Grants { secrets: vec![SecretGrant::plain(name)], ..Grants::default() };
        server.allow(&grant)?;
        additions.grants.add(&grant);
        additions.withdrawn.remove(&grant);
    }
    Ok(())
}

pub(crate) fn start_in_chosen_folder(server: &mut ServerEntry, additions: &Additions) {
    if additions.cwd.is_some()
        && let Some(command) = server.transport.command_mut()
    {
        command.cwd.clone_from(&additions.cwd);
    }
}
