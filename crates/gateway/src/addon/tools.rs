//! An addon's tools: from its record, or else from its process.

use std::rc::Rc;

use stockade_mcp::tool::Tool;
use stockade_policy::explain;

use super::Addon;
use crate::table::ToolTable;

#[derive(Clone)]
pub(crate) enum Listing {
    NotRead,
    /// There is no record, so the process has to be asked.
    Wanted,
    Known(Rc<ToolTable>),
    /// The cause continues a sentence that starts with the addon's name.
    Failed(Rc<str>),
}

impl Addon {
    /// What is known now. Without a record, this starts the addon to ask it.
    pub(crate) fn listing(self: &Rc<Self>) -> Listing {
        let listing = self.listing.borrow().clone();
        if !matches!(listing, Listing::NotRead) {
            return listing;
        }
        let store = &self.shared.host.store;
        let recorded = self.shared.keeps_records.then(|| store.recorded_tools(&self.server));
        let listing = match recorded.unwrap_or(Ok(None)) {
            Ok(Some(tools)) => self.known(tools.into_iter().filter_map(Tool::new).collect()),
            Ok(None) => Listing::Wanted,
            Err(error) => {
                Listing::Failed(format!("has a broken record: {}", explain(&error)).into())
            }
        };
        self.listing.replace(listing.clone());
        if matches!(listing, Listing::Wanted) {
            self.ensure_running();
        }
        listing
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

    /// Takes the list that the running process gave.
    pub(super) fn adopt_tools(&self, tools: Vec<Tool>) {
        let Listing::Known(new) = self.known(tools) else { return };
        if matches!(&*self.listing.borrow(), Listing::Known(old) if old.tools == new.tools) {
            return;
        }
        if self.shared.keeps_records {
            let definitions = new.tools.iter().map(|(_, tool)| &*tool.definition).collect();
            if let Err(error) = self.shared.host.store.record_tools(&self.server, definitions) {
                (self.shared.warn)(&explain(&error));
            }
        }
        self.settle_listing(Listing::Known(new));
    }

    pub(super) fn give_up_listing(&self, cause: &str) {
        if matches!(*self.listing.borrow(), Listing::Wanted) {
            self.settle_listing(Listing::Failed(cause.into()));
        }
    }

    fn settle_listing(&self, listing: Listing) {
        self.listing.replace(listing);
        self.progressed.notify_waiters();
        self.shared.tools_changed.notify_one();
    }

    fn known(&self, tools: Vec<Tool>) -> Listing {
        Listing::Known(Rc::new(ToolTable::new(self.name(), self.shared.prefixes_names, tools)))
    }
}
