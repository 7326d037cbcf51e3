//! Approves an addon's new and changed definitions, and warns of suspicious ones.

use stockade_diagnostics::text;
use stockade_install::diff::{self, Change};
use stockade_policy::config::Config;
use stockade_policy::offer::{Item, Offer};
use stockade_policy::server::ServerEntry;
use stockade_store::audit::ChangeEvent;

use super::entry::installed_entry;
use crate::context::Ops;
use crate::error::Error;
use crate::plan::{Committing, Consent, Done, Plan};

#[derive(Default)]
pub struct DefinitionWarnings {
    /// Definitions that look like an attack on the model.
    pub scan_findings: Vec<String>,
    /// Whether the suspicious definitions are withheld until they are approved.
    pub are_withheld: bool,
    /// Names that a model could take for another addon's tools.
    pub shadowing: Vec<String>,
}

impl DefinitionWarnings {
    pub(super) fn of(ops: &Ops, config: &Config, server: &ServerEntry, offer: &Offer) -> Self {
        let mut warnings = Self::default();
        for item in offer.items() {
            if let Some(found) = item.scan_finding() {
                let title = item.title();
                warnings.scan_findings.push(format!("{title} {} [{}]", found.message, found.code));
                warnings.are_withheld = server.pin_tools;
            }
        }
        for other in config.servers().filter(|other| other.name != server.name) {
            let other_offer = ops.store().approved_offer(other).ok().flatten().unwrap_or_default();
            let names = offer.shadowing(&other.name, &other_offer);
            if !names.is_empty() {
                warnings.shadowing.push(format!(
                    "a model could take these for the tools of `{}`: {} [shadowed_name]",
                    other.name,
                    text::shorten(&names.join(", "), 300)
                ));
            }
        }
        warnings
    }
}

pub struct ApproveDefinitions {
    server: ServerEntry,
    /// The offer that was shown. It is saved whatever the addon says in the meantime.
    offer: Offer,
    withheld: Vec<Item>,
    changes: Vec<Change>,
    warnings: DefinitionWarnings,
}

impl ApproveDefinitions {
    /// Returns `None` if no definition awaits approval.
    pub fn plan(ops: &Ops, name: &str) -> Result<Option<Self>, Error> {
        let rules = ops.rules()?;
        let server = installed_entry(ops, &rules.config, name)?;
        let approved = ops.store().approved_offer(&server)?.unwrap_or_default();
        let seen = ops.store().seen_offer(&server)?.unwrap_or_default();
        let (_, withheld) = seen.split_by_approval(&approved);
        if withheld.is_empty() {
            return Ok(None);
        }
        let offer = seen.with_absent_items_of(&approved);
        let changes = diff::of_offers(&approved, &offer);
        let withheld_offer = offer.filtered(|item| withheld.contains(item));
        let warnings = DefinitionWarnings::of(ops, &rules.config, &server, &withheld_offer);
        Ok(Some(Self { server, offer, withheld, changes, warnings }))
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub fn warnings(&self) -> &DefinitionWarnings {
        &self.warnings
    }
}

impl Plan for ApproveDefinitions {
    /// The number of definitions that were approved.
    type Outcome = usize;

    fn consent(&self) -> Consent {
        Consent::Widening("Show these to the model?".to_owned())
    }

    fn perform(self, ops: &Ops, _: Committing) -> Result<Done<usize>, Error> {
        ops.store().save_approved_offer(&self.server, &self.offer)?;
        ops.store().signal_gateways_to_reload()?;
        let definitions = self.withheld.iter().map(Item::title).collect();
        let event = ChangeEvent::DefinitionsApproved { addon: self.server.name, definitions };
        Ok(Done::logged(self.withheld.len(), [event]))
    }
}
