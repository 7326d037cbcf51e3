//! Refuses new calls while the rules for them are unknown. Calls that are open go on.

use stockade_mcp::message::Request;

use super::bridge::ParkedCalls;
use super::route::Target;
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
    let is_addressed = |addon: &Addon| match target {
        Target::Addon { name, .. } => addon.name() == name,
        _ => request.name().is_some_and(|name| shared.could_own(addon.name(), &name)),
    };
    catalog.addons.iter().filter(|addon| is_addressed(addon)).find_map(|addon| {
        Some(Refusal::NotOffered { addon: addon.name().clone(), reason: addon.pause()? })
    })
}
