//! Downloads a marketplace's index, and keeps the newest verified copy.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use stockade_launch::UserContext;
use stockade_manifest::marketplace::Marketplace;
use stockade_manifest::marketplace::index::{BUNDLE_SUFFIX, Index};
use stockade_store::{InstalledOracle, WriteLock, file};
use stockade_types::MarketplaceName;

use super::Error;
use super::download::{FileRequest, download_signed};

const STALE_AFTER_DAYS: i64 = 30;
const MAX_CLOCK_SKEW: SignedDuration = SignedDuration::from_hours(24);

/// The index that a marketplace serves now. The index is verified, but not saved yet.
pub struct FetchedIndex<'a> {
    marketplace: &'a Marketplace,
    pub index: Index,
    bytes: Vec<u8>,
}

impl<'a> FetchedIndex<'a> {
    /// Downloads and verifies a marketplace's index.
    pub fn download(marketplace: &'a Marketplace) -> Result<Self, Error> {
        let Marketplace { name, index_url, .. } = marketplace;
        let what = format!("the index of `{name}`");
        let request = FileRequest {
            what: &what,
            url: index_url,
            signature_url: &format!("{index_url}{BUNDLE_SUFFIX}"),
            sha256: None,
            max_bytes: file::MAX_FILE_BYTES,
        };
        let bytes = download_signed(marketplace, &request)?.bytes;
        let index = Index::parse(&bytes).map_err(Error::malformed(&what))?;
        // Once saved, an index from the future would make every later index look older.
        if index.generated.duration_since(Timestamp::now()) > MAX_CLOCK_SKEW {
            return Err(Error::FutureIndex { name: name.clone(), generated: index.generated });
        }
        Ok(Self { marketplace, index, bytes })
    }

    /// Adds the marketplace to the config, and saves its first index.
    pub fn add_to_config(self, user: &UserContext) -> Result<(), Error> {
        let name = &self.marketplace.name;
        let store = user.store.lock()?;
        check_is_new(&store.config()?.marketplaces, name)?;
        let mut config = store.edit_config()?;
        config.put_listed(None, "marketplaces", &json!(self.marketplace));
        file::write(&store.index_file(name), &self.bytes)?;
        Ok(config.save()?)
    }

    /// Saves the index in place of the previous index. Returns the installed oracles that are
    /// yanked now and were not yanked before.
    pub fn save(&self, user: &UserContext) -> Result<Vec<InstalledOracle>, Error> {
        let name = &self.marketplace.name;
        let store = user.store.lock()?;
        if let Some(previous) = saved_index(user, name)? {
            self.check_can_replace(&previous)?;
        }
        let newly_yanked = self.mark_yanked(&store)?;
        file::write(&store.index_file(name), &self.bytes)?;
        Ok(newly_yanked)
    }

    fn check_can_replace(&self, previous: &Index) -> Result<(), Error> {
        let name = &self.marketplace.name;
        if self.index == *previous {
            return Ok(());
        }
        if self.index.marketplace != previous.marketplace {
            let other = self.index.marketplace.clone();
            return Err(Error::OtherMarketplace { name: name.clone(), other });
        }
        if self.index.generated <= previous.generated {
            return Err(Error::OlderIndex {
                name: name.clone(),
                served: self.index.generated,
                seen: previous.generated,
            });
        }
        Ok(())
    }

    fn mark_yanked(&self, store: &WriteLock<'_>) -> Result<Vec<InstalledOracle>, Error> {
        let before = store.installed_oracles()?;
        let mut after = before.clone();
        for oracle in &mut after {
            if oracle.marketplace == self.marketplace.name {
                oracle.yanked = self.index.is_yanked(&oracle.name, &oracle.version);
            }
        }
        if after != before {
            store.save_installed_oracles(after.clone())?;
        }
        Ok(after.into_iter().filter(|oracle| oracle.yanked && !before.contains(oracle)).collect())
    }
}

/// Fails if a marketplace has this name already.
pub fn check_is_new(marketplaces: &[Marketplace], name: &MarketplaceName) -> Result<(), Error> {
    if marketplaces.iter().any(|marketplace| marketplace.name == *name) {
        return Err(Error::NameTaken(name.clone()));
    }
    Ok(())
}

/// Reads the last index of a marketplace that was verified and saved.
pub fn saved_index(user: &UserContext, name: &MarketplaceName) -> Result<Option<Index>, Error> {
    let repair = format!("delete the file, and run `stockade marketplace refresh {name}`");
    let parse = |bytes: &[u8]| Index::parse(bytes).map_err(|problem| problem.with_hint(repair));
    Ok(file::parse_if_present(&user.store.index_file(name), parse)?)
}

/// Returns a warning if the index is so old that a yank may have been missed.
pub fn staleness(name: &MarketplaceName, index: &Index) -> Option<String> {
    let days = Timestamp::now().duration_since(index.generated).as_hours() / 24;
    if days <= STALE_AFTER_DAYS {
        return None;
    }
    Some(format!(
        "the index of `{name}` is stale: it was made {days} days ago, \
         so a yank may have been missed"
    ))
}
