//! What an addon offers: from its record, or else from its process, and only as far as it is approved.

use std::rc::Rc;

use serde_json::{Value, json};
use stockade_diagnostics::{explain, text};
use stockade_mcp::names;
use stockade_mcp::revision::{Era, Revision};
use stockade_mcp::tool::Tool;
use stockade_policy::offer::{Definitions, Item, Offer};

use super::Addon;
use crate::table::{Route, ToolTable};

#[derive(Clone)]
pub(crate) enum Listing {
    NotRead,
    Unrecorded,
    /// The process is being asked, since there is no record.
    Wanted,
    Known(Rc<Served>),
    /// The cause continues a sentence that starts with the addon's name.
    Failed(Rc<str>),
}

pub(crate) struct Served {
    pub(crate) era: Era,
    capabilities: Value,
    pub(crate) instructions: Option<String>,
    pub(crate) tools: Rc<ToolTable>,
    pub(crate) prompts: ToolTable,
    /// What awaits approval. It continues a sentence that starts with the addon's name.
    pub(crate) withholds: Option<String>,
}

impl Served {
    pub(crate) fn has(&self, capability: &str) -> bool {
        self.capabilities[capability].is_object()
    }

    pub(crate) fn takes_subscriptions(&self) -> bool {
        self.capabilities["resources"]["subscribe"] == true
    }
}

pub(super) fn era_of(offer: &Offer) -> Era {
    Revision::parse(&offer.protocol_version).map_or(Era::Legacy, Revision::era)
}

impl Addon {
    /// What is known now. Without a record, this starts the addon to ask it.
    pub(crate) fn listing(self: &Rc<Self>) -> Listing {
        self.read_record();
        let listing = self.listing.borrow().clone();
        if matches!(listing, Listing::Unrecorded) {
            self.listing.replace(Listing::Wanted);
            self.ensure_running();
            return Listing::Wanted;
        }
        listing
    }

    /// What is known without starting it.
    pub(crate) fn known(&self) -> Option<Rc<Served>> {
        self.read_record();
        if let Listing::Known(served) = &*self.listing.borrow() {
            Some(Rc::clone(served))
        } else {
            None
        }
    }

    pub(crate) fn has_resources(&self) -> bool {
        self.known().is_some_and(|served| served.has("resources"))
    }

    pub(crate) fn takes_subscriptions(&self) -> bool {
        self.known().is_some_and(|served| served.takes_subscriptions())
    }

    fn read_record(&self) {
        if !matches!(*self.listing.borrow(), Listing::NotRead) {
            return;
        }
        let store = &self.shared.user.store;
        let read = || {
            let Some(approved) = store.approved_offer(&self.server)? else { return Ok(None) };
            Ok(Some(match store.seen_offer(&self.server)? {
                Some(seen) if self.server.pin_tools => seen.split_by_approval(&approved),
                seen => (seen.unwrap_or(approved), Vec::new()),
            }))
        };
        let recorded = if self.shared.keeps_records { read() } else { Ok(None) };
        self.listing.replace(recorded.map_or_else(broken, |found| {
            found.map_or(Listing::Unrecorded, |found| self.serve(found))
        }));
    }

    /// Gives an addon that failed to list another try, once its back-off allows.
    pub(crate) fn retry_listing(&self) {
        if matches!(*self.listing.borrow(), Listing::Failed(_)) && self.refusal().is_none() {
            self.listing.replace(Listing::NotRead);
        }
    }

    pub(crate) async fn settled_listing(self: &Rc<Self>) -> Listing {
        loop {
            match self.listing() {
                Listing::Wanted if self.is_running.get() => self.progressed.notified().await,
                settled => return settled,
            }
        }
    }

    /// After a change of the rules, of an approval or of a login.
    pub(crate) fn reconsider(&self) {
        let is_asked = matches!(*self.listing.borrow(), Listing::Wanted);
        match self.live.take() {
            Some(live) => self.adopt(live),
            None if is_asked => {}
            None => drop(self.listing.replace(Listing::NotRead)),
        }
        self.crashes.borrow_mut().take_if(|_| self.server.transport.is_remote());
    }

    /// Takes what the running process has said.
    pub(super) fn adopt(&self, live: Offer) {
        let pinned = if self.shared.keeps_records {
            self.pinned(&live)
        } else {
            Ok((live.clone(), Vec::new()))
        };
        let listing = pinned.map_or_else(broken, |pinned| self.serve(pinned));
        let withholds = |listing: &Listing| {
            if let Listing::Known(served) = listing { served.withholds.clone() } else { None }
        };
        if let Some(news) = withholds(&listing)
            .filter(|news| Some(news) != withholds(&self.listing.borrow()).as_ref())
        {
            (self.shared.warn)(&format!("addon `{}` {news}", self.name()));
            self.shared.record("withheld", &json!({ "addon": self.name() }));
        }
        self.live.replace(Some(live));
        self.settle_listing(listing);
    }

    /// What may be served and what is withheld, with the records brought up to date.
    fn pinned(&self, live: &Offer) -> Result<(Offer, Vec<Item>), stockade_store::Error> {
        let (store, server) = (&self.shared.user.store, &*self.server);
        let unsaved = |error| (self.shared.warn)(&explain(&error));
        let approved = match store.approved_offer(server)? {
            Some(approved) if server.pin_tools || approved == *live => approved,
            _ => store
                .save_first_offer(server, live)
                .map_err(unsaved)
                .unwrap_or_else(|()| live.without_suspects()),
        };
        let (served, withheld) = live.split_by_approval(&approved);
        let seen = Some(live).filter(|_| !withheld.is_empty() || !live.speaks_like(&approved));
        if store.seen_offer(server)?.as_ref() != seen {
            store.save_seen_offer(server, seen).unwrap_or_else(unsaved);
        }
        Ok((served, withheld))
    }

    pub(super) fn give_up_listing(&self, cause: &str) {
        if matches!(*self.listing.borrow(), Listing::Wanted) {
            self.settle_listing(Listing::Failed(cause.into()));
        }
    }

    fn settle_listing(&self, listing: Listing) {
        self.listing.replace(listing);
        self.progressed.notify_waiters();
        self.shared.lists_changed.notify_one();
    }

    fn serve(&self, (offer, withheld): (Offer, Vec<Item>)) -> Listing {
        let (name, is_prefixed, era) = (self.name(), self.shared.prefixes_names, era_of(&offer));
        let until = format!("until the user has reviewed it with `stockade addon approve {name}`");
        let table = |kind: &str, definitions: Definitions| {
            let objection = |route: &Route| match kind {
                "tool" if !self.server.tools.admits(&route.names()) => {
                    Some("is hidden by its addon's `tools.allow` or `tools.deny`".to_owned())
                }
                "tool" => self.shared.hides(route),
                _ => None,
            };
            let mut table = ToolTable::new(
                name,
                is_prefixed,
                definitions.into_iter().filter_map(Tool::new).collect(),
                objection,
            );
            for item in withheld.iter().filter(|item| item.kind == kind) {
                let served =
                    if is_prefixed { names::alias(name, &item.name) } else { item.name.clone() };
                table.hold(served, &format!("is new or has changed, and is withheld {until}"));
            }
            table
        };
        let titles: Vec<_> = withheld.iter().take(20).map(Item::title).collect();
        let withholds = (!titles.is_empty()).then(|| {
            format!(
                "has {} withheld (run `stockade addon approve {name}`)",
                text::shorten(&titles.join(", "), 300)
            )
        });
        let Offer { capabilities, instructions, tools, prompts, .. } = offer;
        let (tools, prompts) = (table("tool", tools).into(), table("prompt", prompts));
        Listing::Known(Rc::new(Served {
            era,
            capabilities,
            instructions,
            tools,
            prompts,
            withholds,
        }))
    }
}

fn broken(error: stockade_store::Error) -> Listing {
    Listing::Failed(format!("has a broken record: {}", explain(&error)).into())
}
