//! Finds the release that an installed oracle would be updated to.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use stockade_manifest::marketplace::index::Index;
use stockade_manifest::oracle::parse_version;
use stockade_policy::rules::Rules;
use stockade_store::InstalledOracle;
use stockade_types::{MarketplaceName, OracleName};

use super::install::Release;
use super::installed::{Reference, select};
use crate::context::Ops;
use crate::error::Error;
use crate::marketplaces;

pub struct Updater {
    rules: Rules,
    oracles: Vec<InstalledOracle>,
    /// `None` stands for the newest version.
    version: Option<String>,
    /// Each marketplace is refreshed once, however many of its oracles are installed.
    indexes: BTreeMap<MarketplaceName, Index>,
}

pub enum UpdateCheck {
    UpToDate { version: String },
    Available(Release),
}

impl Updater {
    /// For the oracle that `typed` names, or else for every installed one.
    pub fn open(ops: &Ops, typed: Option<&str>) -> Result<Self, Error> {
        let version = typed.and_then(|typed| Reference::parse(typed).version);
        Ok(Self {
            rules: ops.rules()?,
            oracles: select(ops, typed)?,
            version: version.map(str::to_owned),
            indexes: BTreeMap::new(),
        })
    }

    pub fn names(&self) -> Vec<OracleName> {
        self.oracles.iter().map(|oracle| oracle.name.clone()).collect()
    }

    pub fn check(&mut self, ops: &Ops, name: &OracleName) -> Result<UpdateCheck, Error> {
        let Some(installed) = self.oracles.iter().find(|oracle| oracle.name == *name) else {
            return Err(Error::OracleNotInstalled(name.to_string()));
        };
        let marketplace = marketplaces::find(&self.rules, &installed.marketplace)?;
        let index = match self.indexes.entry(installed.marketplace.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(marketplace.refresh(ops)?),
        };
        let listing = index.listing(name).ok_or_else(|| Error::OracleDelisted(name.clone()))?;

        let own_version = parse_version(&installed.version).ok();
        let has_newer = listing
            .newest()
            .is_some_and(|newest| parse_version(&newest.version).ok() > own_version);
        if self.version.is_none() && !has_newer && !index.is_yanked(name, &installed.version) {
            return Ok(UpdateCheck::UpToDate { version: installed.version.clone() });
        }
        Ok(UpdateCheck::Available(Release {
            marketplace: marketplace.0,
            listing: listing.clone(),
            version: self.version.clone(),
        }))
    }
}
