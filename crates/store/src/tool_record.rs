//! Each addon's approved definitions, and what it was last seen to offer in their place. Listing
//! them starts nothing.
//!
//! A record is named after its entry's fingerprint. An edited entry therefore has none, and a
//! new one can be written before the config switches to it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use stockade_document::check_format;
use stockade_policy::offer::Offer;
use stockade_policy::server::ServerEntry;

use crate::{Error, Store, file};

const FORMAT_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Record<T> {
    format_version: u64,
    offer: T,
}

impl Store {
    pub fn approved_offer(&self, server: &ServerEntry) -> Result<Option<Offer>, Error> {
        read(&self.offer_files(server)[0])
    }

    /// What it offered last, if that is not all approved.
    pub fn seen_offer(&self, server: &ServerEntry) -> Result<Option<Offer>, Error> {
        read(&self.offer_files(server)[1])
    }

    pub fn save_approved_offer(&self, server: &ServerEntry, offer: &Offer) -> Result<(), Error> {
        file::write_json(
            &self.offer_files(server)[0],
            &Record { format_version: FORMAT_VERSION, offer },
        )
    }

    pub fn save_seen_offer(
        &self,
        server: &ServerEntry,
        offer: Option<&Offer>,
    ) -> Result<(), Error> {
        let [_, path] = self.offer_files(server);
        match offer {
            Some(offer) => {
                file::write_json(&path, &Record { format_version: FORMAT_VERSION, offer })
            }
            None => file::remove_if_present(&path),
        }
    }

    /// Records an offer that nobody has read: all of it, but for what looks like an attack.
    pub fn save_first_offer(&self, server: &ServerEntry, offer: &Offer) -> Result<Offer, Error> {
        let approved = if server.pin_tools { offer.without_suspects() } else { offer.clone() };
        self.save_seen_offer(server, Some(offer).filter(|offer| **offer != approved))?;
        self.save_approved_offer(server, &approved).map(|()| approved)
    }

    /// Has the running gateways look at the records and the logins again.
    pub fn nudge_gateways(&self) -> Result<(), Error> {
        file::write(&self.nudge_file(), b"")
    }

    pub(crate) fn nudge_file(&self) -> PathBuf {
        self.addons_dir().join("changed")
    }

    /// That of the approved offer, and that of the one last seen.
    pub fn offer_files(&self, server: &ServerEntry) -> [PathBuf; 2] {
        let folder = self.tool_records_root().join(server.name.as_str());
        [".json", ".seen.json"].map(|ending| folder.join(server.fingerprint() + ending))
    }

    pub fn tool_records_root(&self) -> PathBuf {
        self.addons_dir().join("tools")
    }
}

fn read(path: &Path) -> Result<Option<Offer>, Error> {
    let repair = "delete the file, and the addon's tools are listed afresh";
    let Some(record) = file::read_json::<Record<_>>(path, repair)? else { return Ok(None) };
    check_format(record.format_version, FORMAT_VERSION).map_err(Error::invalid(path))?;
    Ok(Some(record.offer))
}
