//! What an addon offers: as it was saved or as its process says, and only as far as it is approved.

use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;
use serde_json::value::RawValue;
use stockade_mcp::repair::{self, Kind};
use stockade_mcp::revision::Era;
use stockade_mcp::tool::Tool;
use stockade_policy::offer::{Definitions, Item, ItemKind, Offer};
use stockade_policy::server::ServerEntry;

use super::saved_offer;
use crate::failure::{AddonFailure, Hidden, Unapproved};
use crate::shared::Shared;
use crate::table::{Definition, Naming, Table};

/// A message names at most this many of the definitions that wait for approval.
const MAX_NAMED_DEFINITIONS: usize = 20;

/// How much the gateway knows of an addon's offer.
#[derive(Clone, Default)]
pub(crate) enum Listing {
    /// The saved offer has not been read yet.
    #[default]
    Unread,
    /// No offer is saved, or none that holds in this workspace today.
    NotSaved,
    /// No offer is saved, so the addon is being started and asked.
    Requested,
    Known(Rc<Served>),
    Failed(AddonFailure),
}

/// The approved part of an offer.
pub(crate) struct Served {
    pub(crate) era: Era,
    pub(super) speaks_both_eras: bool,
    is_other_era_untried: bool,
    capabilities: Value,
    pub(crate) instructions: Option<String>,
    pub(crate) tools: Rc<Table>,
    pub(crate) prompts: Table,
    pub(crate) unapproved: Option<Unapproved>,
    /// What is repaired or left out, for the user.
    pub(crate) quirks: Vec<String>,
}

impl Listing {
    /// Reads the saved offer, for the wanted era if there is one. This starts nothing.
    pub(super) fn from_saved_offer(shared: &Shared, entry: &ServerEntry, era: Option<Era>) -> Self {
        if shared.is_trial() {
            return Self::NotSaved;
        }
        match saved_offer::read(shared, entry, era) {
            Ok(Some((offer, withheld))) => {
                Self::Known(Served::new(shared, entry, offer, &withheld).into())
            }
            Ok(None) => Self::NotSaved,
            Err(error) => Self::Failed(AddonFailure::BrokenSavedOffer(Arc::new(error))),
        }
    }

    /// What may be served of an offer that the process has just made. The offer is saved.
    pub(super) fn from_process(shared: &Shared, entry: &ServerEntry, offer: &Offer) -> Self {
        if shared.is_trial() {
            return Self::Known(Served::new(shared, entry, offer.clone(), &[]).into());
        }
        match saved_offer::save(shared, entry, offer) {
            Ok((offer, withheld)) => {
                Self::Known(Served::new(shared, entry, offer, &withheld).into())
            }
            Err(error) => Self::Failed(AddonFailure::BrokenSavedOffer(Arc::new(error))),
        }
    }

    pub(crate) fn served(&self) -> Option<&Rc<Served>> {
        match self {
            Self::Known(served) => Some(served),
            _ => None,
        }
    }

    pub(crate) fn unapproved(&self) -> Option<&Unapproved> {
        self.served()?.unapproved.as_ref()
    }
}

impl Served {
    fn new(shared: &Shared, entry: &ServerEntry, offer: Offer, unapproved: &[Item]) -> Self {
        let era = offer.era();
        let speaks_both_eras = offer.in_other_era().is_some();
        let is_other_era_untried = offer.is_other_era_untried();
        let naming = Naming::of_extension(shared.only.is_some());
        let denied =
            shared.mode.launch(&shared.user, &shared.current_rules(), entry).denied_tools();
        let hides_tool = |tool: &Definition| {
            if let Some(denial) = tool.denied_by(&denied) {
                return Some(denial);
            }
            if !entry.tools.admits(&tool.names()) {
                return Some(Hidden::ByEntry);
            }
            tool.hidden_by(&shared.project.borrow())
        };
        let tools = repaired(Kind::Tool(era), &offer.tools);
        let mut tools =
            Table::with_alias(&entry.name, entry.served_name(), naming, tools, hides_tool);
        let prompts = repaired(Kind::Prompt, &offer.prompts);
        let mut prompts =
            Table::with_alias(&entry.name, entry.served_name(), naming, prompts, |_| None);

        for item in unapproved {
            match item.kind {
                ItemKind::Tool => tools.hide(&item.name, Hidden::Unapproved(entry.name.clone())),
                ItemKind::Prompt => {
                    prompts.hide(&item.name, Hidden::Unapproved(entry.name.clone()))
                }
                ItemKind::Instructions => {}
            }
        }
        let titles: Vec<_> =
            unapproved.iter().take(MAX_NAMED_DEFINITIONS).map(Item::title).collect();
        let unapproved =
            (!titles.is_empty()).then(|| Unapproved { addon: entry.name.clone(), titles });
        Self {
            era,
            speaks_both_eras,
            is_other_era_untried,
            capabilities: offer.capabilities,
            instructions: offer.instructions,
            tools: Rc::new(tools),
            prompts,
            unapproved,
            quirks: offer.quirks,
        }
    }

    pub(super) fn may_speak(&self, era: Era) -> bool {
        self.era == era || self.speaks_both_eras || self.is_other_era_untried
    }

    pub(crate) fn has(&self, capability: &str) -> bool {
        self.capabilities[capability].is_object()
    }

    pub(crate) fn capabilities(&self) -> &Value {
        &self.capabilities
    }

    pub(crate) fn has_tasks(&self) -> bool {
        self.has("tasks") || stockade_mcp::task::is_offered(&self.capabilities, self.era)
    }

    pub(crate) fn takes_subscriptions(&self) -> bool {
        self.capabilities["resources"]["subscribe"] == true
    }
}

fn repaired(kind: Kind, definitions: &Definitions) -> impl Iterator<Item = Tool> {
    let (repaired, _) = repair::list(kind, definitions.iter().map(|raw| raw.get()));
    repaired.into_iter().filter_map(|json| Tool::new(RawValue::from_string(json.into()).ok()?))
}
