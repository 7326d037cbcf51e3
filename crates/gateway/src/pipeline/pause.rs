//! Refuses new calls while the rules for them are unknown. Calls that are open go on.

use stockade_mcp::message::Request;

use super::bridge::ParkedCalls;
use super::route::{Route, Target, route};
use super::waited::Waited;
use crate::backend::addon::Addon;
use crate::catalog::Catalog;
use crate::failure::Refusal;
use crate::shared::Shared;

pub(super) fn refuse_if_paused(
    shared: &Shared,
    catalog: &Catalog,
    parked: &ParkedCalls,
    request: &Request<'_>,
    target: &Target,
) -> Option<Refusal> {
    if catalog.outage.is_none() && !catalog.has_paused_addon {
        return None;
    }
    let is_about_open_work =
        request.method.starts_with("tasks/") || parked.is_continued_by(request);
    if is_about_open_work {
        return None;
    }
    if let Some(outage) = &catalog.outage {
        return Some(Refusal::Outage(outage.clone()));
    }
    let refusal_for = |addon: &Addon| {
        Some(Refusal::NotOffered { addon: addon.name().clone(), reason: addon.pause()? })
    };
    if let Ok(Route::Addon(route)) = route(shared, catalog, request, target, &Waited::default()) {
        return refusal_for(&route.addon);
    }
    // A paused addon is not started to be listed, so a request must not wait for that.
    let is_addressed = |addon: &Addon| match target {
        Target::Addon { name, .. } => addon.name() == name,
        _ => request.name().is_some_and(|name| shared.could_own(addon.served_name(), &name)),
    };
    catalog.addons.iter().filter(|addon| is_addressed(addon)).find_map(|addon| refusal_for(addon))
}
