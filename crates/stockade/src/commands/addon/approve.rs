//! `stockade addon approve`, and the warnings about an addon's definitions.

use serde_json::json;
use stockade_install::diff;
use stockade_launch::UserContext;
use stockade_policy::config::Config;
use stockade_policy::offer::Offer;
use stockade_policy::server::ServerEntry;

use super::installed_entry;
use super::update::print_changes;
use crate::args::Consent;
use crate::failure::{DONE, Outcome};
use crate::ui::{self, Stream};
use crate::{audit, consent};

pub(super) fn run(user: &UserContext, name: &str, consent: Consent) -> Outcome {
    let (store, rules) = (&user.store, user.store.rules()?);
    let server = installed_entry(user, &rules.config, name)?;
    let approved = store.approved_offer(&server)?.unwrap_or_default();
    let seen = store.seen_offer(&server)?.unwrap_or_default();
    let (_, withheld) = seen.split_by_approval(&approved);
    if withheld.is_empty() {
        ui::say(&format!("Nothing of {name} awaits approval."));
        return DONE;
    }
    // What is saved is what is shown, whatever the addon says in the meantime.
    let wanted = seen.over(&approved);
    Stream::Err.heading(&format!("Changes to {name}"));
    print_changes(&diff::of_offers(&approved, &wanted), Stream::Err);
    let news = wanted.only(|item| withheld.contains(item));
    suspicions(&news).for_each(|suspicion| ui::warn(&suspicion));
    warn_of_shadowing(user, &rules.config, &server, &news);
    consent::confirm_widening(&rules, "Show these to the model?", consent)?;

    store.save_approved_offer(&server, &wanted)?;
    store.nudge_gateways()?;
    let titles: Vec<_> = withheld.iter().map(|item| item.title()).collect();
    audit::record(user, "approve", &json!({ "addon": name, "definitions": titles }));
    ui::say(&format!("Approved {} of {name}.", ui::count(withheld.len(), "definition")));
    DONE
}

/// After an install or an update.
pub(super) fn warn_of(user: &UserContext, config: &Config, server: &ServerEntry, offer: &Offer) {
    let found = suspicions(offer).inspect(|suspicion| ui::warn(suspicion)).count();
    if found > 0 && server.pin_tools {
        ui::hint(&format!(
            "the model does not see that until you have read it with `stockade addon approve {}`",
            server.name
        ));
    }
    warn_of_shadowing(user, config, server, offer);
}

fn suspicions(offer: &Offer) -> impl Iterator<Item = String> {
    offer.items().filter_map(|item| {
        item.suspicion().map(|found| format!("{} {} [{}]", item.title(), found.message, found.code))
    })
}

fn warn_of_shadowing(user: &UserContext, config: &Config, server: &ServerEntry, offer: &Offer) {
    for other in config.servers().filter(|other| other.name != server.name) {
        let theirs = user.store.approved_offer(other).ok().flatten().unwrap_or_default();
        let names = offer.shadowing(&other.name, &theirs);
        if !names.is_empty() {
            ui::warn(&format!(
                "a model could take these for the tools of `{}`: {} [shadowed_name]",
                other.name,
                stockade_diagnostics::text::shorten(&names.join(", "), 300)
            ));
        }
    }
}
