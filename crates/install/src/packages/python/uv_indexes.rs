//! Notes each index that uv's settings name, for consent and for the logins that go by its name.

use stockade_types::package::Ecosystem;

use crate::PackageError;
use crate::error::WithheldFor;
use crate::packages::Sources;
use crate::packages::runner_context::{RunnerContext, Setting};
use crate::packages::sources::host_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It replaces the public index.
    Default,
    /// It does so in the older spelling, `index-url`, unless any setting has a [`Self::Default`].
    OlderDefault,
    /// It is asked before the default one.
    Extra,
    /// It is used only where a project names it, which a tool does not.
    Explicit,
}

struct NamedIndex {
    name: Option<String>,
    role: Role,
    /// The value is the index's location.
    setting: Setting,
}

/// Indexes have to be added from the highest precedence to the lowest.
#[derive(Default)]
pub(super) struct Indexes(Vec<NamedIndex>);

/// `None` for a key that names no index.
pub(super) fn role_of(key: &str) -> Option<Role> {
    match key {
        "default-index" => Some(Role::Default),
        "index-url" => Some(Role::OlderDefault),
        "index" | "extra-index-url" | "find-links" => Some(Role::Extra),
        _ => None,
    }
}

/// Splits `NAME=LOCATION`, in which the name is optional.
pub(super) fn split_name(written: &str) -> (Option<&str>, &str) {
    match written.split_once('=') {
        Some((name, location)) if !name.contains([':', '/']) => (Some(name), location),
        _ => (None, written),
    }
}

impl Indexes {
    pub(super) fn add(&mut self, name: Option<&str>, role: Role, setting: Setting) {
        self.0.push(NamedIndex { name: name.map(str::to_owned), role, setting });
    }

    pub(super) fn sources(&self) -> Sources {
        let first = |role| self.0.iter().find(|index| index.role == role);
        let default = first(Role::Default).or_else(|| first(Role::OlderDefault));
        let mut sources = Sources::default();
        for index in self.0.iter().filter(|index| index.role == Role::Extra).chain(default) {
            sources.add(Ecosystem::Pypi, None, &index.setting);
        }
        sources.may_be_public =
            default.is_none_or(|index| Ecosystem::Pypi.is_public_registry(&index.setting.value));
        sources
    }

    /// `UV_INDEX_NAME_PASSWORD` goes to whichever index has that name. This fails if a local setting
    /// leads one of the user's to a host that their own settings do not, by that name or by its value.
    /// In an entry that the user wrote, a name may also be one that their settings do not have.
    pub(super) fn check_login(
        &self,
        variable: &Setting,
        runner: &RunnerContext,
    ) -> Result<(), PackageError> {
        if variable.set_by.is_local {
            return Ok(());
        }
        // An entry may copy the password into the variable of another index.
        let mut holders = runner.local_variables();
        holders.retain(|local| variable.key.ends_with("PASSWORD") && local.value == variable.value);
        holders.push(variable.clone());
        let has_its_name = |index: &NamedIndex| {
            let name = index.name.as_deref().unwrap_or_default().to_uppercase();
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let keys = ["USERNAME", "PASSWORD"].map(|part| format!("UV_INDEX_{name}_{part}"));
            holders.iter().any(|holder| keys.contains(&holder.key))
        };
        let has_its_value = |index: &NamedIndex| {
            variable.key.ends_with("PASSWORD")
                && index.setting.value.contains(&format!(":{}@", variable.value))
        };
        let concerned = self.0.iter().filter(|index| has_its_name(index) || has_its_value(index));
        let (local, own): (Vec<_>, Vec<_>) =
            concerned.partition(|index| index.setting.set_by.is_local);
        if runner.is_users_entry && own.is_empty() {
            return Ok(());
        }
        for index in local {
            let host = host_of(&index.setting.value);
            if own.iter().all(|known| host_of(&known.setting.value) != host) {
                let set_by = index.setting.set_by.name.clone();
                return Err(PackageError::LoginWithheld {
                    host,
                    set_by,
                    reason: WithheldFor::Host,
                });
            }
        }
        Ok(())
    }
}
