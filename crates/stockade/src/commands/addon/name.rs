//! Turns the name that the user typed into the name of the entry that it means here.

use stockade_ops::Ops;
use stockade_ops::addons::{Meant, NotApplied};
use stockade_policy::settings::ENTRY_PREFIX;

use crate::args::Switch;
use crate::args::addon::{Addon, Filter, Login, Logs, Named, Regrant, Set, Update};
use crate::ui;

/// Tells the user if the entry is not the one that they may expect.
pub(crate) fn resolve(ops: &Ops, name: &mut String) {
    if let Some(NotApplied { project, .. }) = NotApplied::named(ops, name) {
        let project = ops.abbreviate(&project);
        ui::status(&format!(
            "This project's {name} is not installed yet: run `stockade addon apply` in {project}."
        ));
    }
    match Meant::by(ops, name) {
        Some(Meant::Alias { entry }) => {
            ui::status(&format!("In this project, {name} is the addon {entry}."));
            *name = entry;
        }
        Some(Meant::OfOtherProject(project)) => {
            let project = ops.abbreviate(&project);
            ui::status(&format!("{name} is the addon of the project in {project}."));
        }
        None => {}
    }
}

/// Does the same for the value of an option such as `--addon`.
pub(crate) fn resolve_option(ops: &Ops, name: &mut Option<String>) {
    if let Some(name) = name {
        resolve(ops, name);
    }
}

/// A secret can be stored for a locked addon before that is installed.
pub(crate) fn resolve_for_secret(ops: &Ops, name: &mut String) {
    match NotApplied::named(ops, name) {
        Some(NotApplied { entry, .. }) => {
            ui::status(&format!(
                "In this project, {name} is the addon that `stockade addon apply` will install as {entry}."
            ));
            *name = entry.to_string();
        }
        None => resolve(ops, name),
    }
}

/// Resolves the name in a key such as `gateway.servers.NAME.redact`.
pub(crate) fn resolve_in_key(ops: &Ops, key: &str) -> String {
    let Some((name, rest)) = key.strip_prefix(ENTRY_PREFIX).and_then(|rest| rest.split_once('.'))
    else {
        return key.to_owned();
    };
    let mut name = name.to_owned();
    resolve(ops, &mut name);
    format!("{ENTRY_PREFIX}{name}.{rest}")
}

/// A revocation is left as it is typed, since it holds for every addon that goes by its name.
pub(super) fn resolve_in_command(ops: &Ops, command: &mut Addon) {
    match command {
        Addon::Info(Named { addon: name, .. })
        | Addon::Audit(Named { addon: name, .. })
        | Addon::Remove { name, .. }
        | Addon::Enable(Switch { name, .. })
        | Addon::Disable(Switch { name, .. })
        | Addon::Allow(Regrant { name, .. })
        | Addon::Disallow(Regrant { name, .. })
        | Addon::Set(Set { name, .. })
        | Addon::Why { name, .. }
        | Addon::Approve { name, .. }
        | Addon::Login(Login { name, .. })
        | Addon::Logout(Switch { name, .. })
        | Addon::Logs(Logs { name, .. })
        | Addon::Rebuild { name, .. }
        | Addon::Rollback { name, .. } => resolve(ops, name),
        Addon::Usage(Filter { name, .. })
        | Addon::Outdated(Filter { name, .. })
        | Addon::Verify(Filter { name, .. })
        | Addon::Update(Update { name, .. }) => resolve_option(ops, name),
        _ => {}
    }
}
