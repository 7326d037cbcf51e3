//! Completes a trial's offer with all that clients ask for at their start, so that none of them has
//! to start the addon for it.

use std::rc::Rc;
use std::time::{Duration, Instant};

use stockade_policy::offer::{ListQuirks, Offer, OtherEra, ResourceKind, ResourceList};

use crate::backend::addon::{Addon, MayStart, Stop, to_save};
use crate::catalog::Extensions;
use crate::clock::timeout;
use crate::failure::AddonFailure;

/// A server that is slow to list its resources, or to refuse an era, holds up an install this long.
const PATIENCE: Duration = Duration::from_secs(3);

/// `opened` is when the trial began. `None` unless the addon has been listed.
pub(super) async fn survey(extensions: &Extensions, opened: Instant) -> Option<Offer> {
    let addon = Rc::clone(extensions.catalog().addons.first()?);
    let mut offer = addon.last_offer()?;
    let start_time = opened.elapsed();
    offer.resource_lists = resource_lists(&addon, &offer).await;
    // Where nothing is offered, a client has nothing to lose by trying its own era later.
    let is_empty =
        offer.capabilities.as_object().is_none_or(|all| all.is_empty()) && offer.tools.is_empty();
    // A second wait for tools that never come would double the install's time.
    if !offer.is_other_era_untried() || is_empty || offer.lacks_tools {
        return Some(offer);
    }

    // The first process ends first, since two might want the same port.
    addon.retire(Stop::Gently, &AddonFailure::Replaced.into());
    addon.retired().await;
    let first_record = extensions.shared.trial.borrow().clone();
    let twin = addon.twin(offer.era().other(), &extensions.launcher);
    let _ = timeout(2 * start_time + PATIENCE, twin.wait_for_listing()).await;
    match twin.last_offer() {
        Some(other) if other.era() == offer.era() => offer.other_era = Some(OtherEra::NotSpoken),
        Some(other) => {
            offer.resource_lists.extend(resource_lists(&twin, &other).await);
            offer = offer.with_offer_for_its_era(other);
        }
        // A server that is out of reach now can be tried later, at no cost.
        None if addon.entry.transport.is_remote() => {}
        None => offer.other_era = Some(OtherEra::NotSpoken),
    }
    extensions.shared.trial.replace(first_record);
    Some(offer)
}

async fn resource_lists(addon: &Rc<Addon>, offer: &Offer) -> Vec<ResourceList> {
    if !offer.has("resources") {
        return Vec::new();
    }
    let [resources, templates] =
        ResourceKind::ALL.map(|kind| addon.refresh_resources(kind, MayStart::Yes));
    let _ = timeout(PATIENCE, async { tokio::join!(resources, templates) }).await;

    let mut lists = Vec::new();
    for kind in ResourceKind::ALL {
        // No call would ever start an addon without tools, so a client's first list has to.
        let unanswered = if offer.tools.is_empty() { None } else { Some(Rc::default()) };
        if let Some(items) = addon.resources(kind).or(unanswered) {
            let mut list = to_save(addon, offer.era(), kind, items.to_vec());
            if addon.resources(kind).is_none() {
                list.quirks = ListQuirks::unanswered(kind);
            }
            lists.push(list);
        }
    }
    lists
}
