//! Withholds the addons that the project's lock lists and that are not installed for it, so that
//! whoever asks for one is told the command to run.

use stockade_types::ExtensionKind;

use super::snapshot::Catalog;
use crate::failure::{Reason, Withheld};
use crate::shared::Shared;

pub(super) fn withhold_missing(catalog: &mut Catalog, shared: &Shared) {
    if shared.is_trial() || shared.only.is_some() && !catalog.addons.is_empty() {
        return;
    }
    let config = &catalog.rules.config;
    let Some((project, names)) = (shared.find_missing)(&shared.user, config) else { return };
    let project = shared.user.abbreviate(&project);
    for name in names {
        let is_wanted = match &shared.only {
            Some(only) => {
                *only == name && !catalog.hooks.plugins.iter().any(|one| one.offers_tools)
            }
            None => true,
        };
        if !is_wanted || !shared.project.borrow().addons.admits(&[&name]) {
            continue;
        }
        // What keeps another project's addon of that name from being served here is no help.
        catalog.withheld.retain(|withheld| {
            config.entry(&withheld.name).is_none_or(|entry| entry.served_name() != name.as_str())
        });
        let reason = Reason::NotApplied { project: project.clone() };
        catalog.withheld.push(Withheld {
            kind: ExtensionKind::Addon,
            name: name.to_string(),
            reason,
        });
    }
}
