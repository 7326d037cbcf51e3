//! Restores the entry that an update replaced.

use stockade_launch::{Launch, UserContext};
use stockade_policy::rules::{Moment, Rules};
use stockade_policy::server::ServerEntry;
use stockade_store::Receipt;

use crate::Error;
use crate::cleanup::remove_unused;
use crate::switch::{Switch, switch_entry};

/// The entry that the last update or rollback replaced. Today's rules allow that entry.
pub struct RollbackTarget {
    pub server: ServerEntry,
    receipt: Receipt,
}

impl RollbackTarget {
    pub fn of(user: &UserContext, rules: &Rules, current: &ServerEntry) -> Result<Self, Error> {
        let current_receipt = user.store.nearest_receipt(current)?;
        let Some(mut server) = current_receipt.as_ref().and_then(Receipt::replaced_entry) else {
            return Err(Error::NoPrevious(current.name.clone()));
        };
        server.keep_settings_of(current);

        // An entry that was edited by hand matches no receipt. The oldest receipt is then its own.
        let receipts = user.store.receipts(&server.name)?;
        let exact = receipts.iter().find(|receipt| receipt.is_for(&server));
        let receipt = exact.or(receipts.last()).cloned().unwrap_or_default();

        let launch = Launch::addon(user, rules, &server);
        launch.check_source(&receipt.provenance)?;
        launch.admit()?;
        rules.check_findings(&launch.preview()?.findings, Moment::Install)?;
        Ok(Self { server, receipt })
    }

    /// Puts the previous entry in place of `current`, and returns the previous entry.
    pub fn restore(self, user: &UserContext, current: &ServerEntry) -> Result<ServerEntry, Error> {
        let Self { server, receipt } = self;
        let store = user.store.lock()?;
        // Saved again, its offer is the newest, which an edit of the entry inherits.
        if let Some(offer) = store.approved_offer(&server)? {
            store.save_approved_offer(&server, &offer)?;
        }
        switch_entry(
            &store,
            Switch { server: &server, receipt, previous: Some(current), is_rebuild: false },
        )?;
        remove_unused(&store);
        Ok(server)
    }
}
