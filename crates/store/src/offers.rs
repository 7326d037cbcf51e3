//! Each addon's approved offer, and the offer that it was last seen to make instead. With these,
//! an addon's tools can be listed without starting it.
//!
//! An offer's file is named after its entry's fingerprint. So a new entry's offer can be saved
//! before the config switches to that entry. An edited entry has no saved offer, and inherits the
//! approvals of the entry that it was.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_policy::offer::Offer;
use stockade_policy::server::ServerEntry;

use crate::{Applied, Error, Store, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct OfferFile<T> {
    format_version: u64,
    offer: T,
}

impl Store {
    pub fn approved_offer(&self, server: &ServerEntry) -> Result<Option<Offer>, Error> {
        read(&self.approved_offer_file(server))
    }

    /// The addon's newest approved offer, under whichever fingerprint. An entry that has none of its
    /// own is held to this one, so that editing an entry approves nothing.
    pub fn inherited_offer(&self, server: &ServerEntry) -> Result<Option<Offer>, Error> {
        let mut files = file::try_entries(&self.offers_root().join(&server.name))?;
        files.retain(|path| is_approved_offer_file(path));
        let modified = |path: &PathBuf| path.metadata().and_then(|found| found.modified()).ok();
        match files.into_iter().max_by_key(modified) {
            Some(newest) => read(&newest),
            None => Ok(None),
        }
    }

    /// Deletes the offers of the addon's other entries, so that `server` inherits none.
    pub fn forget_other_offers(&self, server: &ServerEntry) -> Result<(), Error> {
        self.forget_resource_lists(&server.name)?;
        let own = self.offer_files(server);
        for path in file::entries(&self.offers_root().join(&server.name)) {
            if !own.contains(&path) {
                file::remove_if_present(&path)?;
            }
        }
        Ok(())
    }

    /// The addon's latest offer, if the approved offer does not tell what is to be listed.
    pub fn seen_offer(&self, server: &ServerEntry) -> Result<Option<Offer>, Error> {
        read(&self.seen_offer_file(server))
    }

    pub fn save_approved_offer(&self, server: &ServerEntry, offer: &Offer) -> Result<(), Error> {
        write(&self.approved_offer_file(server), offer)
    }

    /// Saves the addon's latest offer, or deletes that file if `offer` is `None`.
    pub fn save_seen_offer(
        &self,
        server: &ServerEntry,
        offer: Option<&Offer>,
    ) -> Result<(), Error> {
        let path = self.seen_offer_file(server);
        match offer {
            Some(offer) => write(&path, offer),
            None => file::remove_if_present(&path),
        }
    }

    /// Approves an offer that nobody has read, except for what looks like an attack and what the
    /// addon's team did not pin. Returns the part that was approved.
    pub fn save_first_offer(&self, server: &ServerEntry, offer: &Offer) -> Result<Offer, Error> {
        let approved = self.approvable_unread(server, offer)?;
        let mut in_each_era = std::iter::once(offer).chain(offer.in_other_era());
        let seen = in_each_era.find(|offer| *offer != approved.nearest_to(offer.era()));
        self.save_seen_offer(server, seen)?;
        self.save_approved_offer(server, &approved)?;
        Ok(approved)
    }

    pub fn approvable_unread(&self, server: &ServerEntry, offer: &Offer) -> Result<Offer, Error> {
        if !server.pin_tools {
            return Ok(offer.clone());
        }
        let unflagged = offer.without_flagged_items();
        let Applied { definitions, folders, .. } = self.applied(&server.name)?.unwrap_or_default();
        Ok(match definitions {
            Some(pinned) => pinned.filter(&unflagged, &folders),
            None => unflagged,
        })
    }

    /// Makes the running gateways read the offers and the logins again.
    pub fn signal_gateways_to_reload(&self) -> Result<(), Error> {
        file::write(&self.reload_signal_file(), b"")
    }

    /// An empty file that every gateway watches, and that is replaced to signal a change.
    pub(crate) fn reload_signal_file(&self) -> PathBuf {
        self.addons_dir().join("changed")
    }

    /// The files of the approved offer, of the offer that was last seen, and of the resources.
    pub fn offer_files(&self, server: &ServerEntry) -> [PathBuf; 3] {
        [
            self.approved_offer_file(server),
            self.seen_offer_file(server),
            self.resource_lists_file(&server.name),
        ]
    }

    pub fn offers_root(&self) -> PathBuf {
        self.addons_dir().join("tools")
    }

    fn approved_offer_file(&self, server: &ServerEntry) -> PathBuf {
        self.offers_root().join(&server.name).join(server.fingerprint() + ".json")
    }

    fn seen_offer_file(&self, server: &ServerEntry) -> PathBuf {
        self.offers_root().join(&server.name).join(server.fingerprint() + ".seen.json")
    }
}

fn is_approved_offer_file(path: &Path) -> bool {
    let fingerprint = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".json"));
    fingerprint.is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn write(path: &Path, offer: &Offer) -> Result<(), Error> {
    file::write_json(path, &OfferFile { format_version: FORMAT_VERSION, offer })
}

fn read(path: &Path) -> Result<Option<Offer>, Error> {
    let repair = "delete the file, and the addon's tools are listed afresh";
    let Some(saved) = file::read_json::<OfferFile<_>>(path, repair)? else { return Ok(None) };
    check_format(saved.format_version, FORMAT_VERSION).map_err(Error::invalid(path))?;
    Ok(Some(saved.offer))
}
