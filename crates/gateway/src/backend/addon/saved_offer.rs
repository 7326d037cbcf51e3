//! Reads and saves an addon's offers, and holds each to what was approved.

use std::time::{SystemTime, UNIX_EPOCH};

use stockade_diagnostics::explain;
use stockade_mcp::revision::Era;
use stockade_policy::offer::{Item, Offer, OtherEra, Surroundings};
use stockade_policy::server::ServerEntry;
use stockade_store::Error;

use crate::shared::Shared;

const SECONDS_PER_DAY: u64 = 24 * 60 * 60;

/// What may be served of an offer, and the items that are withheld.
type Split = (Offer, Vec<Item>);

/// Adds what the gateway knows to the folders of a launch.
pub(super) fn surroundings(
    shared: &Shared,
    entry: &ServerEntry,
    of_launch: Surroundings,
) -> Surroundings {
    let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Surroundings {
        workspace: shared.user.directory.to_str().map(str::to_owned),
        code_folder: entry.code.first().cloned(),
        day: Some(since_1970.as_secs() / SECONDS_PER_DAY),
        is_trial: shared.is_trial(),
        ..of_launch
    }
}

/// Returns `None` if the addon has to be asked.
pub(super) fn read(
    shared: &Shared,
    entry: &ServerEntry,
    wanted_era: Option<Era>,
) -> Result<Option<Split>, Error> {
    let store = &shared.user.store;
    let Some(in_both_eras) = store.approved_offer(entry)? else { return Ok(None) };
    let seen = store.seen_offer(entry)?;
    let era = wanted_era.or(seen.as_ref().map(Offer::era)).unwrap_or(in_both_eras.era());
    let approved = in_both_eras.nearest_to(era);
    let mut seen = seen.filter(|seen| seen.era() == approved.era());
    let latest = seen.as_ref().unwrap_or(approved);
    let now = surroundings(shared, entry, Surroundings::default());
    let is_from_elsewhere = latest.surroundings.workspace != now.workspace;
    if latest.lacks_tools || is_from_elsewhere && approved.depends_on_workspace() {
        return Ok(None);
    }
    let is_predicted = latest.is_outdated_in(&now);
    if is_predicted {
        let home = store.addon_home(&entry.name).to_str().map(str::to_owned);
        let Some(moved) = latest.moved_to(&Surroundings { home, ..now.clone() }) else {
            return Ok(None);
        };
        seen = Some(moved);
    }

    let (offer, withheld) = match seen {
        Some(seen) if entry.pin_tools => seen.split_by_approval(approved),
        Some(seen) => (seen, Vec::new()),
        None => (approved.clone(), Vec::new()),
    };
    // What changed in another workspace may be as it was approved in this one.
    if !withheld.is_empty() && (is_predicted || is_from_other_workspace(&offer, &now)) {
        return Ok(None);
    }
    Ok(Some((with_eras_of(&in_both_eras, offer), withheld)))
}

/// Notes in an offer whether the approved one has shown that the addon speaks the other era.
fn with_eras_of(approved: &Offer, offer: Offer) -> Offer {
    let other_era = match approved.in_era(offer.era().other()) {
        Some(_) => Some(OtherEra::Spoken(Box::default())),
        None => approved.other_era.clone(),
    };
    Offer { other_era, ..offer }
}

/// Whether an offer from an era that was never approved would cost the client something that it has
/// in the approved era. An offer with other definitions is then saved for `addon approve`.
pub(super) fn is_worse_than_approved_era(
    shared: &Shared,
    entry: &ServerEntry,
    offer: &Offer,
) -> bool {
    let store = &shared.user.store;
    if shared.is_trial() || !entry.pin_tools {
        return false;
    }
    let Ok(Some(approved)) = store.approved_offer(entry) else { return false };
    if approved.in_era(offer.era()).is_some() {
        return false;
    }
    if offer.lacks_tools && !approved.lacks_tools {
        return true;
    }
    if offer.split_by_approval(&approved).1.is_empty() {
        return false;
    }
    let name = &entry.name;
    shared.warn(format!(
        "addon `{name}` has other definitions for this client's revision of MCP, and is addressed in \
         another one until you run `stockade addon approve {name}`"
    ));
    let _ = store.save_seen_offer(entry, Some(offer));
    true
}

/// A file that cannot be read is an error. One that cannot be written only causes a warning.
pub(super) fn save(shared: &Shared, entry: &ServerEntry, offer: &Offer) -> Result<Split, Error> {
    let store = &shared.user.store;
    let mut in_both_eras = approved_offer(shared, entry, offer)?;
    let (servable, withheld) = offer.split_by_approval(&in_both_eras);
    if let Some(learnt) = with_other_era_learnt(&in_both_eras, &servable, offer, &withheld) {
        in_both_eras = learnt;
        if let Err(error) = store.save_approved_offer(entry, &in_both_eras) {
            shared.warn(explain(&error));
        }
    }
    let servable = with_eras_of(&in_both_eras, servable);
    let approved = in_both_eras.nearest_to(offer.era());

    let now = &offer.surroundings;
    let saved = store.seen_offer(entry)?;
    let awaits_approval_elsewhere = saved.as_ref().is_some_and(|saved| {
        (is_from_other_workspace(saved, now) || saved.era() != offer.era())
            && !saved.split_by_approval(&in_both_eras).1.is_empty()
    });
    if withheld.is_empty() && awaits_approval_elsewhere {
        return Ok((servable, withheld));
    }

    let is_needed = !withheld.is_empty()
        || !offer.has_same_protocol_as(approved)
        || approved.is_outdated_in(now)
        || !approved.alternatives.is_empty();
    let seen = if is_needed { Some(offer) } else { None };
    let is_saved = saved.as_ref() == seen
        && saved.is_none_or(|saved| saved.surroundings.is_same_place_and_day(now));
    if !is_saved && let Err(error) = store.save_seen_offer(entry, seen) {
        shared.warn(explain(&error));
    }
    Ok((servable, withheld))
}

/// The approved offer, with what a process has shown of the era that it lacks. That approves no new
/// text. `None` if the process has shown nothing.
fn with_other_era_learnt(
    approved: &Offer,
    servable: &Offer,
    offer: &Offer,
    withheld: &[Item],
) -> Option<Offer> {
    if approved.in_era(offer.era()).is_none() && withheld.is_empty() {
        let variations = approved.variations.clone();
        return Some(approved.with_offer_for_its_era(Offer { variations, ..servable.clone() }));
    }
    let was_refused = approved.is_other_era_untried()
        && approved.era() == offer.era()
        && !offer.is_other_era_untried();
    was_refused.then(|| Offer { other_era: Some(OtherEra::NotSpoken), ..approved.clone() })
}

/// What `offer` is held to. An addon that has never had an approved offer is pinned here.
fn approved_offer(shared: &Shared, entry: &ServerEntry, offer: &Offer) -> Result<Offer, Error> {
    let store = &shared.user.store;
    let mut first = offer.clone();
    if let Some(approved) = store.approved_offer(entry)? {
        if entry.pin_tools || approved.nearest_to(offer.era()) == offer {
            return Ok(approved);
        }
        first = approved.with_offer_for_its_era(first);
    }
    if entry.pin_tools
        && let Some(earlier) = store.inherited_offer(entry)?
    {
        let inherited = earlier.inherited_by(offer);
        if let Err(error) = store.save_approved_offer(entry, &inherited) {
            shared.warn(explain(&error));
        }
        return Ok(inherited);
    }
    store.save_first_offer(entry, &first).or_else(|error| {
        shared.warn(explain(&error));
        store.approvable_unread(entry, offer)
    })
}

fn is_from_other_workspace(offer: &Offer, now: &Surroundings) -> bool {
    let workspace = &offer.surroundings.workspace;
    workspace.is_some() && *workspace != now.workspace
}
