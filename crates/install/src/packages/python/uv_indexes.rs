//! Notes each index that uv's settings name, for consent and for the logins that go by its name.

use stockade_types::package::Ecosystem;

use crate::PackageError;
use crate::error::WithheldFor;
use crate::packages::Sources;
use crate::packages::runner_context::Setting;
use crate::packages::sources::host_of;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It replaces the public index.
    Default,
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
        "default-index" | "index-url" => Some(Role::Default),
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
        let default = self.0.iter().find(|index| index.role == Role::Default);
        let mut sources = Sources::default();
        for index in self.0.iter().filter(|index| index.role == Role::Extra).chain(default) {
            sources.add(Ecosystem::Pypi, None, &index.setting);
        }
        sources.may_be_public =
            default.is_none_or(|index| Ecosystem::Pypi.is_public_registry(&index.setting.value));
        sources
    }

    /// `UV_INDEX_NAME_PASSWORD` goes to whichever index has that name. This fails if a local setting
    /// gives the name to a host that the user's own settings do not.
    pub(super) fn check_login(&self, variable: &Setting) -> Result<(), PackageError> {
        if variable.set_by.is_local {
            return Ok(());
        }
        let is_its_login = |index: &&NamedIndex| {
            let name = index.name.as_deref().unwrap_or_default().to_uppercase();
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            ["USERNAME", "PASSWORD"]
                .iter()
                .any(|part| variable.key == format!("UV_INDEX_{name}_{part}"))
        };
        let (local, own): (Vec<_>, Vec<_>) =
            self.0.iter().filter(is_its_login).partition(|index| index.setting.set_by.is_local);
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
