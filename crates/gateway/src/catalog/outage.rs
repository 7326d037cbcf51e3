//! The catalog for a time in which the rules cannot be read. It takes no new call, and ends only
//! what the readable part of the rules forbids.

use std::sync::Arc;

use stockade_policy::rules::Rules;
use stockade_store::{Error, RulesWatch, is_passing, unless_a_read_fails};
use stockade_types::ExtensionKind;

use super::admission::{admit_plugin, admit_server};
use super::snapshot::Catalog;
use crate::failure::{Outage, Reason, Withheld};
use crate::plugin::hooks::{BrokenHook, Hooks};
use crate::shared::Shared;

/// `revocations` tells whether they may have changed since they were last read.
pub(super) fn during_outage(
    shared: &Shared,
    previous: &Catalog,
    cause: Error,
    revocations: &mut RulesWatch,
) -> Catalog {
    let mut rules = Rules::clone(&previous.rules);
    let may_have_new_revocation = revocations.any_changed();
    let has_all_revocations = shared.user.store.update_readable_rules(&mut rules);
    // A revocation cannot wait until it can be read, and nothing tells whom it is for.
    let stops_all = may_have_new_revocation && !has_all_revocations
        || !rules.has_same_launch_settings_as(&previous.rules);

    let mut next = Catalog {
        is_provisional: is_passing(&cause),
        outage: Some(Outage::Unreadable(Arc::new(cause))),
        ..previous.clone()
    };
    drop_withdrawn_plugins(&mut next.hooks, shared, &rules);
    if stops_all {
        next.hooks.plugins.clear();
        next.console_tools = None;
    }
    next.addons.retain(|addon| {
        let reason = match admit_server(shared, &rules, &addon.entry) {
            Err(reason) if !reason.is_passing() => reason,
            _ if stops_all => Reason::UnknownRules,
            _ => {
                addon.set_pause(Some(Reason::UnknownRules));
                return true;
            }
        };
        let name = addon.name().to_string();
        next.withheld.push(Withheld { kind: ExtensionKind::Addon, name, reason });
        false
    });
    next.rules = Arc::new(rules);
    next
}

fn drop_withdrawn_plugins(hooks: &mut Hooks, shared: &Shared, rules: &Rules) {
    hooks
        .plugins
        .retain(|plugin| rules.check_plugin_not_revoked(&plugin.installed.manifest).is_ok());
    let Ok(Ok(all_found)) = unless_a_read_fails(|| shared.user.store.plugins()) else { return };
    let mut broken = Vec::new();
    hooks.plugins.retain(|plugin| {
        let Some(found) = all_found.iter().find(|found| found.name == plugin.name().as_str())
        else {
            return false;
        };
        let Err(reason) = admit_plugin(shared, rules, found) else { return true };
        if let Some((matcher, _)) = found.broken_blocking_hook() {
            let plugin = Withheld { kind: ExtensionKind::Plugin, name: found.name.clone(), reason };
            broken.push(BrokenHook { matcher, plugin });
        }
        false
    });
    hooks.broken.extend(broken);
}
