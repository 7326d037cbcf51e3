//! Pauses an addon whose entry is in doubt. It keeps its process, its open calls and its place in
//! the lists, and takes no new call.

use std::rc::Rc;

use stockade_policy::config::{Config, Entry, GatewaySettings};
use stockade_types::AddonName;

use super::admission::{admit_addon, admit_server};
use super::snapshot::Catalog;
use crate::backend::addon::{Addon, Stop};
use crate::failure::{CutOff, Outage, Reason};
use crate::shared::Shared;

/// Carries over an addon whose entry could not be admitted, if that may be over in a moment and
/// the rules still allow the entry that the addon has. Returns whether it did.
pub(super) fn keep(
    catalog: &mut Catalog,
    shared: &Shared,
    addon: &Rc<Addon>,
    why: &Reason,
) -> bool {
    if !matches!(why, Reason::BadEntry { .. }) && !why.is_passing() {
        return false;
    }
    match admit_server(shared, &catalog.rules, &addon.entry) {
        Ok(()) => {}
        Err(reason) if reason.is_passing() => catalog.is_provisional = true,
        Err(reason) => {
            // The open calls are owed this reason, and not the mistake.
            addon.retire(Stop::AtOnce, &reason);
            return false;
        }
    }
    addon.set_pause(Some(why.clone()));
    catalog.addons.push(Rc::clone(addon));
    catalog.has_paused_addon = true;
    true
}

/// An entry with a mistake in its `name` may be that of an addon which has gone missing with it.
pub(super) fn keep_nameless(
    catalog: &mut Catalog,
    shared: &Shared,
    previous: &Config,
    reusable: &[Rc<Addon>],
) {
    let Some(nameless) = nameless_entry(&catalog.rules.config) else { return };
    let Err(why) = admit_addon(shared, &catalog.rules, nameless) else { return };
    let is_new_mistake = nameless_entry(previous).is_none();
    for addon in reusable {
        let is_missing = catalog.rules.config.entry(addon.name()).is_none();
        if is_missing && (is_new_mistake || addon.pause().is_some()) {
            keep(catalog, shared, addon, &why);
        }
    }
}

fn nameless_entry(config: &Config) -> Option<&Entry> {
    config.gateway.entries.iter().find(|entry| entry.name.parse::<AddonName>().is_err())
}

/// The catalog is that of the last whole config. Pauses all that `cut_off` does not say the same of.
pub(super) fn pause_cut_off(catalog: &mut Catalog, shared: &Shared, cut_off: &Config) {
    let why = CutOff(shared.user.store.config_file());
    let whole = &catalog.rules.config;
    let has_same_settings = without_entries(whole) == without_entries(cut_off);
    for addon in &catalog.addons {
        if !has_same_settings || whole.entry(addon.name()) != cut_off.entry(addon.name()) {
            addon.set_pause(Some(Reason::CutOff(why.clone())));
            catalog.has_paused_addon = true;
        }
    }
    if !has_same_settings {
        catalog.outage = Some(Outage::CutOff(why));
    }
}

fn without_entries(config: &Config) -> Config {
    let gateway = GatewaySettings { entries: Vec::new(), ..config.gateway.clone() };
    Config { gateway, ..config.clone() }
}
